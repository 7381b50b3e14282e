// Newer DSH speaks only Anthropic Messages to DeepSeek, and keeps nothing of an answer that it rejects, not even its
// cost. It has no hook below its parser, so this stands between that and `fetch`.
import { fetchAsChat, requireFinish } from './chat.mjs'
import { mapData } from './sse.mjs'

/** @import { Context } from '../common/dsh.d.ts' */

/** @typedef {{ usage?: { input: number, cached: number, output: number }, stopReason?: string, error?: string }} Seen */
/** @typedef {RequestInit & { body: string, headers: Record<string, string> }} Post */

const SESSION_HEADER = 'x-deepseek-harness-session-id'
// How servers answer a path that they lack. Some check for a bearer token first.
const NO_SUCH_PATH = [404, 405, 501]
const NOT_LET_IN = [401, 403]
const DEEPSEEKS_OWN = 'https://api.deepseek.com/anthropic/v1/messages'

/** DeepSeek's own bases for chat completions have Messages beside them. @param {string} url */
export const messagesURL = (url) => url.replace(/^https:\/\/api\.deepseek\.com(\/beta)?\/v1\/messages$/, DEEPSEEKS_OWN)

/**
 * @param {Context} ctx
 * @returns {Map<string, Seen>} The caller adds a session for the length of a request, and finds its entry filled.
 */
export function watchMessages(ctx) {
  /** @type {Map<string, Seen>} */
  const watched = new Map()
  const fetch = globalThis.fetch
  const send = sendInEitherProtocol(ctx, fetch)
  /** @type {Map<string | undefined, string>} Where each key's model requests go. */
  const urlOfKey = new Map()
  globalThis.fetch = async (url, init) => {
    const post = /** @type {Post} */ (init)
    const seen = watched.get(post?.headers?.[SESSION_HEADER] ?? '')
    // Older DSH speaks chat completions itself.
    if (seen && String(url).endsWith('/chat/completions')) return requireFinish(await fetch(url, init), seen)
    if (typeof url !== 'string' || !url.endsWith('/messages')) return fetch(url, init)
    const key = post?.headers?.['x-api-key']
    // DSH's web search would send a gateway's key to DeepSeek itself.
    if (!seen) return fetch(url === DEEPSEEKS_OWN && key ? searchURL(ctx, urlOfKey, key) : url, init)
    urlOfKey.set(key, messagesURL(url))
    const response = await send(messagesURL(url), post, seen)
    return response.ok ? mapData(response, observer(seen)) : response
  }
  return watched
}

/**
 * A search goes where its key's model requests do. While a gateway has had none, any key may be that gateway's.
 * @param {Context} ctx
 * @param {Map<string | undefined, string>} urlOfKey
 * @param {string} key
 */
function searchURL(ctx, urlOfKey, key) {
  const isGateway = usersBases(ctx).some((base) => base && !`${base}/`.startsWith('https://api.deepseek.com/'))
  if (isGateway && !urlOfKey.size && !ctx.get('launchEnvironment')?.get('DEEPSEEK_SEARCH_BASE_URL')) {
    throw new Error("this search could send a gateway's key to DeepSeek; the user must set DEEPSEEK_SEARCH_BASE_URL")
  }
  return urlOfKey.get(key) ?? DEEPSEEKS_OWN
}

/**
 * Finds out from its first answer whether a gateway has Messages, and otherwise uses its chat completions.
 * @param {Context} ctx
 * @param {typeof globalThis.fetch} fetch
 */
function sendInEitherProtocol(ctx, fetch) {
  /** @type {Map<string, 'messages' | 'chat'>} */
  const protocols = new Map()
  /** @param {string} url @param {Post} post @param {Seen} seen */
  return async (url, post, seen) => {
    // An account's token has another header, and goes nowhere else.
    const base = post.headers['x-api-key'] && protocols.get(url) !== 'messages' && usersBase(ctx, url)
    if (!base) return fetch(url, post)
    if (protocols.get(url) === 'chat') return fetchAsChat(fetch, base, post, seen)

    const first = await fetch(url, post)
    if (first.ok) protocols.set(url, 'messages')
    if (![...NO_SUCH_PATH, ...NOT_LET_IN].includes(first.status) || (await isMessagesError(first))) return first
    const second = await fetchAsChat(fetch, base, post, seen)
    if (second.ok) protocols.set(url, 'chat')
    return NOT_LET_IN.includes(first.status) && NO_SUCH_PATH.includes(second.status) ? first : second
  }
}

/**
 * The base URL that the user gave DSH for DeepSeek, if that is where a request is going.
 * @param {Context} ctx
 * @param {string} url
 */
function usersBase(ctx, url) {
  return usersBases(ctx).find((base) => url === `${base}/messages` || url === `${base}/v1/messages`)
}

/** @param {Context} ctx */
function usersBases(ctx) {
  const row = [...ctx.get('loader').entries()].find(({ options }) => options.id === 'llm-deepseek')
  const named = [row?.fiber?.config?.baseURL?.get?.(), ctx.get('launchEnvironment')?.get('DEEPSEEK_BASE_URL')?.value]
  return named.flatMap((base) => (typeof base === 'string' ? [base.replace(/\/+$/, '')] : []))
}

/** @param {Response} response */
async function isMessagesError(response) {
  const body = /** @type {{ type?: string } | null} */ (
    await response
      .clone()
      .json()
      .catch(() => null)
  )
  return body?.type === 'error'
}

/**
 * Notes an answer's usage and stop reason, and drops the null counts that the protocol allows and DSH does not.
 * @param {Seen} seen
 */
function observer(seen) {
  /** @type {Record<string, number>} */
  const counts = {}
  /** @param {string} data */
  return (data) => {
    if (!/"message_(start|delta)"/.test(data)) return `data: ${data}\n`
    const event = JSON.parse(data)
    const holder = event.message ?? event
    seen.stopReason = event.delta?.stop_reason ?? seen.stopReason
    holder.usage = Object.fromEntries(Object.entries(holder.usage ?? {}).filter(([, count]) => count !== null))
    for (const [name, count] of Object.entries(holder.usage)) {
      if (Number.isSafeInteger(count) && count >= 0) counts[name] = count
    }
    seen.usage = {
      input: (counts.input_tokens ?? 0) + (counts.cache_creation_input_tokens ?? 0),
      cached: counts.cache_read_input_tokens ?? 0,
      output: counts.output_tokens ?? 0,
    }
    return `data: ${JSON.stringify(event)}\n`
  }
}
