import { createInterface } from 'node:readline'

/**
 * @typedef {object} Peer
 * @property {(method: string, params: unknown) => void} notify
 * @property {(method: string, params: unknown, signal?: AbortSignal, options?: { awaitsReply: boolean }) => Promise<any>} call
 *   An abort rejects at once, unless the call awaits the reply to its cancellation.
 */

/**
 * Speaks line-delimited JSON-RPC in both directions. An error's `code` travels as `data`.
 * @param {NodeJS.ReadableStream} input
 * @param {NodeJS.WritableStream} output
 * @param {Record<string, (params: any) => unknown>} methods
 * @param {() => void} onClose
 * @returns {Peer}
 */
export function connect(input, output, methods, onClose) {
  /** @type {Map<number, (reply: { result?: unknown, error?: { message: string, data?: string } }) => void>} */
  const pending = new Map()
  let lastId = 0
  let closed = false

  /** @param {object} message */
  const write = (message) => {
    if (!closed) output.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  }

  // Nothing may escape from here: one unhandled rejection ends the whole process.
  /** @param {string} line */
  const receive = async (line) => {
    let id
    try {
      const message = JSON.parse(line)
      if (!message.method) return pending.get(message.id)?.(message)
      id = message.id
      const method = methods[message.method]
      if (!method) throw new Error(`unknown method ${message.method}`)
      const result = (await method(message.params)) ?? null
      if (id !== undefined) write({ id, result })
    } catch (error) {
      const { message = String(error), code } = /** @type {NodeJS.ErrnoException} */ (error ?? {})
      if (id !== undefined) write({ id, error: { code: -32000, message, data: code } })
    }
  }

  const close = () => {
    if (closed) return
    closed = true
    for (const settle of pending.values()) settle({ error: { message: 'troupe has gone' } })
    onClose()
  }
  createInterface({ input }).on('line', receive).on('error', close).on('close', close)
  output.on('error', close)

  return {
    notify: (method, params) => write({ method, params }),
    call: (method, params, signal, options) =>
      new Promise((resolve, reject) => {
        signal?.throwIfAborted()
        if (closed) throw new Error('troupe has gone')
        const id = ++lastId
        const abort = () => {
          write({ method: 'cancel', params: { id } })
          if (!options?.awaitsReply) pending.get(id)?.({ error: { message: 'cancelled' } })
        }
        signal?.addEventListener('abort', abort)
        pending.set(id, ({ result, error }) => {
          pending.delete(id)
          signal?.removeEventListener('abort', abort)
          if (error) reject(Object.assign(new Error(error.message), { code: error.data }))
          else resolve(result)
        })
        write({ id, method, params })
      }),
  }
}
