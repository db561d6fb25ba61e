// Mounted by `foldwork doctor`: once the host has booted, reports what it finds on one line. No model is called.
import { setTimeout as sleep } from 'node:timers/promises'

export const name = 'foldwork-doctor'
export const inject = ['loader']

const ACTIVE = 2

async function commandFailure(ctx) {
  const shell = ctx.get('shell')
  if (!shell) return undefined
  const sandboxPolicy = ctx.get('sandboxPolicy').resolve({})
  const request = shell.resolve({ command: 'exit 0', workdir: process.cwd(), timeoutMs: 30_000, sandboxPolicy })
  const { exitCode, stderr } = await (await shell.execute(request)).result()
  return exitCode === 0 ? '' : stderr.text || `exit status ${exitCode}`
}

async function findings(ctx) {
  await ctx.loader.await()
  const rows = [...ctx.loader.entries()].filter((entry) => !entry.disabled)
  const keyName = rows.find((entry) => entry.options.id === 'llm-deepseek')?.options.config?.apiKeyEnv ?? 'DEEPSEEK_API_KEY'
  const found = {
    active: rows.filter((entry) => entry.fiber?.state === ACTIVE).map((entry) => entry.options.id),
    provider: ctx.get('agentDefaultModel')?.currentSelection().provider,
    has_key: (await ctx.get('credentials')?.describe(keyName))?.configured ?? Boolean(process.env[keyName]),
    sandbox_mode: ctx.get('sandboxPolicy')?.resolve({}).mode,
    command_failure: await commandFailure(ctx).catch((error) => error.message),
  }
  await sleep(100) // what the engine has to say about a clash is still on its way
  return found
}

export function apply(ctx) {
  findings(ctx).then((found) => process.stderr.write(`foldwork-doctor ${JSON.stringify(found)}\n`))
}
