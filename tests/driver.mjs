// Does for the tests what only a person in the Web UI can do otherwise: slash commands and new workspaces.
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const name = 'test-driver'
export const inject = ['agents', 'commands']

export async function apply(ctx, { addressFile }) {
  const actions = {
    command: async ({ session, line }) =>
      (await ctx.commands.execute(ctx.agents.get(session), line, [], new AbortController().signal))?.result,
    cancel: ({ session }) => ctx.agents.get(session).cancel({ kind: 'user' }),
    idle: ({ session }) => ctx.agents.get(session).whenIdle(),
  }
  const server = createServer(async (request, response) => {
    const { action, ...params } = await json(request)
    const reply = await Promise.try(() => actions[action](params)).catch((error) => ({ thrown: error.stack }))
    response.end(JSON.stringify(reply ?? null))
  })
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve))
  writeFileSync(addressFile, String(server.address().port))
  ctx.effect(() => () => void server.close().closeAllConnections())
}
