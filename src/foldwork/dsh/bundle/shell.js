// Runs a command for Python exactly as the model's own would run: in the sandbox, with the session's policy.
export default (ctx) => ({
  async runCommand({ session: id, ...request }) {
    const shell = ctx.get('shell')
    const sandboxPolicy = ctx.sandboxPolicy.resolve({ session: ctx.sessions.get(id) })
    return (await shell.execute(shell.resolve({ ...request, sandboxPolicy }))).result()
  },
})
