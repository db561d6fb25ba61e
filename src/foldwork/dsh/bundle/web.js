// The browser's way to Python. Routes of `connection` need the host's cookie, and only the Web UI has that service.
import { readFile } from 'node:fs/promises'

export default (ctx, bridge) => {
  async function view(request) {
    try {
      const { session, ...asked } = await request.json()
      // Patient, because a slow view or a long action is no reason to restart the engine.
      return Response.json(await bridge.call('view', ctx.sessions.get(session), { session, asked }, { patient: true }))
    } catch (error) {
      return Response.json({ failure: error.message })
    }
  }
  const style = async () => new Response(await readFile(new URL('client.css', import.meta.url)))

  ctx.inject(['connection'], ({ connection }) => {
    for (const [name, fetch] of Object.entries({ view, style })) {
      connection.fetch.register({ path: `/api/foldwork/${name}`, methods: ['POST'], requestBody: 'buffered', fetch })
    }
  })
  return {}
}
