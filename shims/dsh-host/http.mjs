// Notes what passes between DSH and a provider. DSH's adapters drop most of it: the status, Retry-After, why a
// connection failed. They name no session to `fetch`, so the asynchronous context tells whose request it is.
import { AsyncLocalStorage } from 'node:async_hooks'

/** @import { Failure } from '../common/dsh.d.ts' */

/**
 * @typedef {object} Wire
 * @property {string} [endpoint]
 * @property {number} [status]
 * @property {boolean} [stream]
 * @property {number} sent
 * @property {number} received
 * @property {number} [cacheWrites]
 */
/** @typedef {{ wire: Wire, host?: string, retryAfterMs?: number, detail?: string }} Exchange */

// The daemon gives a provider without a key such a header, since DSH would otherwise not call it.
const NO_CREDENTIAL = 'troupe-no-credential'

/** @type {AsyncLocalStorage<Exchange>} */
const current = new AsyncLocalStorage()

/** Call this before anything else wraps `fetch`, so that it sees what is really sent. */
export function watchFetch() {
  const fetch = globalThis.fetch
  globalThis.fetch = async (url, init) => {
    const exchange = current.getStore()
    if (!exchange || typeof init?.body !== 'string' || url instanceof Request) return fetch(url, init)
    if (init.headers instanceof Headers) {
      for (const [name, value] of [...init.headers]) if (value === NO_CREDENTIAL) init.headers.delete(name)
    }
    const { wire } = exchange
    wire.endpoint ??= String(url).replace(/\?.*/s, '')
    if (exchange.host && new URL(url).hostname !== exchange.host) {
      throw new Error(`troupe lets this request go only to ${exchange.host}`)
    }
    wire.sent = Buffer.byteLength(init.body)
    wire.status = wire.stream = exchange.retryAfterMs = exchange.detail = undefined
    const response = await fetch(url, init).catch((error) => {
      exchange.detail = rootCause(error)
      throw error
    })
    wire.status = response.status
    wire.stream = response.ok && /event-stream/i.test(response.headers.get('content-type') ?? '')
    if (!response.ok) {
      exchange.retryAfterMs = retryAfterMs(response.headers)
      exchange.detail = await response
        .clone()
        .text()
        .then(errorText, () => undefined)
    }
    return response
  }
}

/**
 * Makes a stream whose requests are noted in `exchange`.
 * @template T
 * @param {Exchange} exchange
 * @param {() => AsyncIterable<T>} open
 * @returns {AsyncIterable<T>}
 */
export function noted(exchange, open) {
  const chunks = current.run(exchange, () => open()[Symbol.asyncIterator]())
  return {
    [Symbol.asyncIterator]: () => ({
      next: () => current.run(exchange, () => chunks.next()),
      return: async (value) => (await chunks.return?.(value)) ?? { done: true, value },
    }),
  }
}

/**
 * Adds to DSH's account of a failure what it left out.
 * @param {Failure} failure
 * @param {Exchange} exchange
 * @returns {Failure}
 */
export function completed(failure, { wire: { status }, retryAfterMs, detail }) {
  // Where DSH names another status, it is from the protocol that was tried first.
  if (failure.status && failure.status !== status) return failure
  return {
    ...failure,
    ...(detail && { message: status ? detail : `${failure.message.replace(/\.$/, '')}: ${detail}` }),
    ...(status && status >= 300 && { status }),
    ...(retryAfterMs && { providerRetryAfterMs: retryAfterMs }),
  }
}

/** @param {Headers} headers */
function retryAfterMs(headers) {
  const text = headers.get('retry-after') ?? ''
  const ms = Number(headers.get('retry-after-ms')) || Number(text) * 1000 || Date.parse(text) - Date.now()
  return Number.isFinite(ms) && ms > 0 ? ms : undefined
}

/** The message in an error's body, with its code if that says more. A page of HTML loses its tags. @param {string} body */
function errorText(body) {
  try {
    const parsed = [JSON.parse(body)].flat()[0]
    const { message, code, type } = parsed.error ?? parsed
    if (typeof message !== 'string' || !message) return body.trim()
    const name = [code, type].find((word) => typeof word === 'string' && !GENERIC.test(word))
    return name ? `${message} [${name}]` : message
  } catch {
    return body
      .slice(0, 1 << 16)
      .replace(/<[^<>]*>/g, ' ')
      .trim()
  }
}

const GENERIC = /^((api|server|unknown|invalid_request|authentication)_)?error$|^$/

/** @param {any} error @returns {string} */
function rootCause(error) {
  const cause = error?.cause ?? error?.errors?.[0]
  return cause ? rootCause(cause) : String(error?.message || error?.code || error)
}
