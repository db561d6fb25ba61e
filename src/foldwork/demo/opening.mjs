// Opens the Web UI on the demo's session and the foldwork tab. The host has no URL for that, only what it remembers.
export const name = 'foldwork-demo-opening'

export function apply(ctx, { session }) {
  const remembered = {
    'dsh.sessions.current': { sessionId: session },
    [`dsh.conversation.${session}`]: { draft: '', view: 'foldwork' },
  }
  const text = Object.entries(remembered)
    .map(([key, value]) => `localStorage[${JSON.stringify(key)}] ??= ${JSON.stringify(JSON.stringify(value))}`).join(';')
  ctx.on('webserver/index-inject', (rows) => void rows.push({ kind: 'script', placement: 'head', text }))
}
