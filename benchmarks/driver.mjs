// Lets a benchmark do over HTTP what otherwise takes a model or a person: a tool call, a slash command, a turn.
export const name = 'benchmark-driver'
export const inject = ['agents', 'commands', 'connection', 'sessionController', 'tools', 'workspaceRegistry']

export function apply(ctx) {
  const actions = {
    async open({ session, cwd }) {
      await ctx.sessionController.create({ sessionId: session, workspaceId: (await ctx.workspaceRegistry.create(cwd)).id })
    },
    async turn({ session, text }, signal) {
      const content = [{ type: 'text', text }]
      await ctx.sessionController.prompt({ sessionId: session, requestId: crypto.randomUUID(), mode: 'queue', content }, signal)
      await ctx.agents.get(session).whenIdle()
    },
    async tool({ session, ...call }, signal) {
      const { isError, content } = await ctx.tools.execute({ ...call, callId: crypto.randomUUID(), agent: ctx.agents.get(session), signal })
      return { [isError ? 'failure' : 'text']: content[0].text }
    },
    async command({ session, line }, signal) {
      const { kind, text } = (await ctx.commands.execute(ctx.agents.get(session), line, [], signal)).result
      return { [kind === 'error' ? 'failure' : 'text']: text }
    },
  }
  for (const [name, action] of Object.entries(actions)) {
    const fetch = async (request) =>
      Response.json(await action(await request.json(), request.signal).catch((error) => ({ failure: error.stack })) ?? {})
    ctx.connection.fetch.register({ path: `/api/benchmark/${name}`, methods: ['POST'], requestBody: 'buffered', fetch })
  }
}
