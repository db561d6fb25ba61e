// Runs a command for Python exactly as the model's own would run: in the sandbox, with the session's policy.
import { isAbsolute, relative } from 'node:path'

export default (ctx, bridge) => {
  const running = new Map() // how to stop a command -> its session's id
  bridge.onEngineStop(() => running.forEach((_owner, stop) => stop.abort(new Error('The engine has stopped.'))))
  const policyOf = (id) => {
    const session = ctx.sessions.get(id)
    // Without a session the host would fall back on its default policy, which may allow more.
    if (!session) throw new Error('The session has been closed.')
    return ctx.sandboxPolicy.resolve({ session })
  }
  return {
    async runCommand({ session, timeoutMs, ...request }) {
      const shell = ctx.get('shell')
      if (!shell) throw new Error('This host has no shell.')
      const stop = new AbortController()
      // The host caps its own time limit at ten minutes, so we keep the time ourselves.
      const late = AbortSignal.timeout(timeoutMs)
      const signal = AbortSignal.any([stop.signal, late])
      running.set(stop, session)
      try {
        const spec = shell.resolve({ ...request, signal, onExpiry: 'none', sandboxPolicy: policyOf(session) })
        const { exitCode, aborted, stdout, stderr } = await (await shell.execute(spec)).result()
        stop.signal.throwIfAborted()
        return { exitCode, stdout, stderr, timedOut: aborted }
      } catch (error) {
        if (error.code === 'SANDBOX_UNAVAILABLE') return { noSandbox: error.message }
        if (error === late.reason) return { exitCode: null, timedOut: true } // before it had started
        throw error
      } finally {
        running.delete(stop)
      }
    },

    endCommands({ session }) {
      for (const [stop, owner] of running) if (owner === session) stop.abort(new Error('The command was stopped.'))
    },

    /** Whether this session's commands are kept from writing the folder `outside`. */
    isConfined({ session, outside }) {
      const { mode, workspaceRoot } = policyOf(session)
      const way = relative(workspaceRoot, outside)
      return mode !== 'danger-full-access' && (way.startsWith('..') || isAbsolute(way))
    },
  }
}
