// Does for the tests what only a person in the Web UI can do otherwise: slash commands, answers, cancelling.
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const name = 'test-driver'
export const inject = ['agents', 'commands']

export async function apply(ctx, { addressFile }) {
  const answers = []
  ctx.on('user-questions/request', async ({ questions }, next) =>
    answers.length ? { answers: [{ id: questions[0].id, selected: [], ...answers.shift() }] } : next())
  const actions = {
    steer: ({ session, text }) => ctx.agents.get(session).steer(
      { id: crypto.randomUUID(), role: 'user', content: [{ type: 'text', text }], source: { kind: 'user' } }),
    cancel_at_next_call({ session }) {
      const stop = ctx.on('tools/post-execute', (_call, _result, next) => {
        stop()
        actions.cancel({ session })
        return next()
      })
    },
    answer: ({ answer }) => void answers.push(answer),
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
