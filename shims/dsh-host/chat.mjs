// Translates between DSH's Messages and a gateway that serves only chat completions.
import { mapData } from './sse.mjs'

/** @typedef {Record<string, any>} Json */

/** @type {Record<string, string>} */
const STOP_REASONS = { stop: 'end_turn', tool_calls: 'tool_use', length: 'max_tokens', content_filter: 'refusal' }

/**
 * @param {typeof globalThis.fetch} fetch
 * @param {string} base
 * @param {import('./wire.mjs').Post} post A request in Messages.
 * @param {import('./wire.mjs').Seen} seen
 * @returns {Promise<Response>} Its answer in Messages. An error's body reads the same in both.
 */
export async function fetchAsChat(fetch, base, post, seen) {
  const { 'x-api-key': key, 'anthropic-version': _version, 'anthropic-beta': _beta, ...headers } = post.headers
  const response = await fetch(`${base}/chat/completions`, {
    ...post,
    headers: { ...headers, authorization: `Bearer ${key}` },
    body: JSON.stringify(chatRequest(JSON.parse(post.body))),
  })
  if (!response.ok) return response
  const { chunk, end } = answerTranslator()
  return mapData(
    requireFinish(response, seen),
    (data) => (data === '[DONE]' ? end() : chunk(JSON.parse(data))),
    () => (seen.error ? '' : end()),
  )
}

/**
 * Drops the `[DONE]` of a chat completion that has an error or no finish reason, so that it reads as broken off.
 * @param {Response} response
 * @param {import('./wire.mjs').Seen} seen Gets the error.
 */
export function requireFinish(response, seen) {
  if (!response.ok) return response
  let finished = false
  return mapData(response, (data) => {
    if (data === '[DONE]') return finished && !seen.error ? 'data: [DONE]\n' : ''
    const chunk = JSON.parse(data)
    const error = chunk.object === 'error' ? chunk : chunk.error
    if (error) seen.error ??= typeof error.message === 'string' ? error.message : JSON.stringify(error)
    finished ||= Boolean(chunk.choices?.[0]?.finish_reason)
    return `data: ${data}\n`
  })
}

/** @param {Json} request */
function chatRequest({
  model,
  system,
  messages,
  tools,
  thinking,
  output_config,
  max_tokens,
  temperature,
  stop_sequences,
}) {
  return {
    model,
    messages: [...(system ? [{ role: 'system', content: system }] : []), ...messages.flatMap(chatMessages)],
    tools: tools?.length
      ? tools.map((/** @type {Json} */ { name, description, input_schema }) => ({
          type: 'function',
          function: { name, description, parameters: input_schema },
        }))
      : undefined,
    stream: true,
    stream_options: { include_usage: true },
    thinking,
    reasoning_effort: output_config?.effort,
    max_tokens,
    temperature,
    stop: stop_sequences,
  }
}

/** @param {Json[]} blocks @param {string} type */
const ofType = (blocks, type) => blocks.filter((block) => block.type === type)

/** @param {Json[]} blocks @param {'text' | 'thinking'} type */
const joined = (blocks, type) =>
  ofType(blocks, type)
    .map((block) => block[type])
    .join('\n\n')

/** @param {{ role: string, content: Json[] }} message @returns {Json[]} */
function chatMessages({ role, content }) {
  const text = joined(content, 'text')
  if (role === 'assistant') {
    const calls = ofType(content, 'tool_use').map(({ id, name, input }) => ({
      id,
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    }))
    const reasoning_content = joined(content, 'thinking') || undefined
    return [{ role, content: text, reasoning_content, tool_calls: calls.length ? calls : undefined }]
  }
  const results = ofType(content, 'tool_result')
  const answers = results.map((result) => ({
    role: 'tool',
    tool_call_id: result.tool_use_id,
    content: joined(result.content, 'text') || '(no output)',
  }))
  // A tool's message cannot hold an image, so its images follow.
  const images = ofType([...results.flatMap((result) => result.content), ...content], 'image').map(({ source }) => ({
    type: 'image_url',
    image_url: { url: `data:${source.media_type};base64,${source.data}` },
  }))
  if (images.length) return [...answers, { role, content: [...(text ? [{ type: 'text', text }] : []), ...images] }]
  return text ? [...answers, { role, content: text }] : answers
}

/** @param {string} type @param {Json} [fields] */
const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`

/** Turns one answer's chunks into events. Blocks stay open to the end, since chunks of several may alternate. */
function answerTranslator() {
  /** @type {Map<string, number>} */
  const blocks = new Map()
  let opening = event('message_start', { message: { usage: {} } })
  /** @type {string | undefined} */
  let stopReason
  /** @type {Json} */
  let usage = {}

  /** @param {string} name @param {Json} content_block @param {Json} delta */
  function grow(name, content_block, delta) {
    const index = blocks.get(name) ?? blocks.size
    const start = blocks.has(name) ? '' : event('content_block_start', { index, content_block })
    blocks.set(name, index)
    return start + event('content_block_delta', { index, delta })
  }

  return {
    /** @param {Json} chunk */
    chunk({ choices, error, usage: counts }) {
      if (error) return event('error', { error })
      const { delta, finish_reason: finish } = choices?.[0] ?? {}
      const { reasoning_content: thinking, content: text, tool_calls: calls } = delta ?? {}
      // Even a chunk with nothing in it shows DSH that the stream is alive.
      let events = opening || event('ping')
      opening = ''
      if (thinking) events += grow('thinking', { type: 'thinking', thinking: '' }, { type: 'thinking_delta', thinking })
      if (text) events += grow('text', { type: 'text', text: '' }, { type: 'text_delta', text })
      for (const { index, id, function: call } of calls ?? []) {
        const start = { type: 'tool_use', id, name: call?.name, input: {} }
        events += grow(`call ${index}`, start, { type: 'input_json_delta', partial_json: call?.arguments ?? '' })
      }
      if (finish) stopReason = STOP_REASONS[finish] ?? finish
      if (counts) {
        const cached = counts.prompt_tokens_details?.cached_tokens ?? counts.prompt_cache_hit_tokens ?? 0
        usage = {
          input_tokens: counts.prompt_tokens - cached,
          cache_read_input_tokens: cached,
          output_tokens: counts.completion_tokens,
        }
      }
      return events
    },

    /** Without a stop reason, the answer broke off. */
    end() {
      const stop_reason = stopReason
      if (!stop_reason) return ''
      const stops = [...blocks.values()].map((index) => event('content_block_stop', { index }))
      return (
        opening + stops.join('') + event('message_delta', { delta: { stop_reason }, usage }) + event('message_stop')
      )
    },
  }
}
