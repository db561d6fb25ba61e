// Shuts the host down, as Ctrl-C would, when the process that started it lets go of its input or dies.
export const name = 'foldwork-tether'

export function apply() {
  process.stdin.on('end', () => process.emit('SIGTERM')).resume()
}
