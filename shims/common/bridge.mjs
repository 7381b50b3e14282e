import { spawn } from 'node:child_process'
import { connect } from './rpc.mjs'

/**
 * @typedef {{ director: string, dir: string }} Caller A session of the host, and where its workers work.
 * @typedef {{ text: string, receipts?: string[] }} Message
 * @typedef {{ tone: string, title: string, lines?: string[] }} Card
 * @typedef {Message & { isError?: boolean, card: Card }} Result
 * @typedef {{ live: number, unread: number, panel?: string[], footer?: string, roster?: string }} Board
 * @typedef {ReturnType<typeof bridge>} Bridge
 */

const RESTART_MS = 1000

/**
 * The shim's side of `troupe bridge` (internal/bridge has the methods). The process starts with the first request.
 * If it dies, the next one callers every director again before their leases run out.
 * @param {string} binary
 * @param {{ board(notice: { director: string, board: Board }): void, notice(notice: { text: string }): void }} listeners
 */
export function bridge(binary, listeners) {
  /** @type {Map<string, { caller: Caller, parked: boolean }>} */
  const callers = new Map()
  /** @type {{ peer: import('./rpc.mjs').Peer, input: NodeJS.WritableStream } | undefined} */
  let running
  let closed = false

  const start = () => {
    if (running) return running
    if (closed) throw new Error('troupe has gone')
    const child = spawn(binary, ['bridge'], { stdio: ['pipe', 'pipe', 'ignore'], cwd: '/', env: { ...process.env } })
    const lost = () => {
      if (running?.input !== child.stdin) return
      running = undefined
      setTimeout(restart, RESTART_MS).unref()
    }
    child.on('error', (error) => child.stdin.emit('error', error))
    running = { peer: connect(child.stdout, child.stdin, listeners, lost), input: child.stdin }
    for (const { caller, parked } of callers.values()) running.peer.notify(parked ? 'park' : 'open', caller)
    return running
  }

  const restart = () => {
    try {
      start()
    } catch {
      // The next request reports it.
    }
  }

  return {
    /**
     * @param {string} method
     * @param {Caller} caller
     * @param {object} [params]
     * @param {AbortSignal} [signal]
     */
    async request(method, caller, params, signal) {
      const { peer } = start()
      callers.set(caller.director, { caller, parked: method === 'park' })
      return peer.call(method, { ...caller, ...params }, signal, { awaitsReply: true })
    },

    /** Disconnects a director, which starts its lease. @param {Caller} caller */
    leave(caller) {
      callers.delete(caller.director)
      running?.peer.notify('leave', caller)
    },

    /** Hangs up, which starts the leases. */
    close() {
      closed = true
      running?.input.end()
    },
  }
}
