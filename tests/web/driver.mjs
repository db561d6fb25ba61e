// Starts sessions and turns for the browser tests, sooner than clicking and typing would.
export const name = 'web-test-driver'
export const inject = ['agents', 'connection', 'sessionController', 'sessions', 'sessionTitle', 'workspaceRegistry']

export function apply(ctx) {
  const actions = {
    isLive: ({ sessionId }) => Boolean(ctx.sessions.get(sessionId)),
    async turn({ sessionId, cwd, text }, signal) {
      if (!ctx.agents.get(sessionId)) {
        await ctx.sessionController.create({ sessionId, workspaceId: (await ctx.workspaceRegistry.create(cwd)).id })
        ctx.sessionTitle.rename(ctx.agents.get(sessionId).session, `${sessionId} chat`)
      }
      const content = [{ type: 'text', text }]
      await ctx.sessionController.prompt({ sessionId, requestId: crypto.randomUUID(), mode: 'queue', content }, signal)
      await ctx.agents.get(sessionId).whenIdle()
    },
  }
  for (const [name, action] of Object.entries(actions)) {
    const fetch = async (request) => Response.json(await action(await request.json(), request.signal) ?? null)
    ctx.connection.fetch.register({ path: `/api/test/${name}`, methods: ['POST'], requestBody: 'buffered', fetch })
  }
}
