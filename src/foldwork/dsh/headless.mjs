// For `foldwork backlog run`: the SDK cannot send a slash command, so this does, and leaves the reply in a file.
import { renameSync, writeFileSync } from 'node:fs'

export const name = 'foldwork-headless'
export const inject = ['commands']

export function apply(ctx, { session, line, replyFile }) {
  const run = async (agent) => {
    const unknown = { kind: 'error', text: 'The backlog part is not loaded. Run `foldwork doctor`.' }
    const reply = await ctx.commands.execute(agent, line, [], new AbortController().signal)
      .then((done) => done?.result ?? unknown, (error) => ({ kind: 'error', text: error.message }))
    writeFileSync(`${replyFile}.tmp`, JSON.stringify(reply))
    renameSync(`${replyFile}.tmp`, replyFile)
  }
  ctx.on('agent/created', ({ agent }) => void (agent.id === session && setImmediate(run, agent)))
}
