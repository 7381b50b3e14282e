// DSH's file tools run in the host, outside the sandbox. So the daemon is asked about each tool call: which paths it
// may use, what a search may show, which secrets its result may hold, and what the masks in a write stand for.
import { dirname, sep } from 'node:path'
import { wrap } from '../common/wrap.mjs'
import { masker } from './secrets.mjs'
import { shareSpillsOf } from './spills.mjs'

/** @import { Block, Context, FileTarget, Policy, ShellResult, ToolExecution } from '../common/dsh.d.ts' */
/** @import { Peer } from '../common/rpc.mjs' */
/** @import { Bounds } from './confine.mjs' */
/** @import { Replacement } from './secrets.mjs' */

/** @typedef {{ refusal?: string, denied?: string, texts?: string[], closed?: string[], note?: string, masks?: Replacement[] }} Answer */
/** @typedef {Partial<ShellResult> & { matches?: { path: string }[], paths?: string[] }} Value */
/** @typedef {{ content?: Block[], value?: Value }} Result */

const MASK = '[redacted'

/**
 * @param {Context} ctx
 * @param {Peer} peer
 * @param {Map<string | undefined, Bounds>} bounds
 * @param {import('./storage.mjs').Known} known
 */
export function guardTools(ctx, peer, bounds, known) {
  /** A Lead's reporter has the Lead's bounds. @param {string} id */
  const ownerOf = (id) => (known.has(id) ? id : (ctx.get('agents').get(id)?.session.header.parentSession ?? id))

  /** @param {string} session @param {object} question @returns {Promise<Answer>} */
  async function ask(session, question) {
    const own = known.get(session)?.bounds
    /** @type {Answer} */
    const answer = await peer.call('guard', { session, masks: own?.masks?.length ?? 0, ...question })
    if (own && answer.masks && answer.masks.length > (own.masks?.length ?? 0)) own.masks = answer.masks
    if (answer.denied) bounds.get(session)?.onDenied?.(answer.denied)
    if (answer.refusal) throw new Error(answer.refusal)
    return answer
  }

  /** @type {WeakMap<ToolExecution, string>} */
  const notes = new WeakMap()

  /** @param {ToolExecution} exec @param {() => Promise<Result>} next */
  async function guard(exec, next) {
    const { agent, name: tool, arguments: args } = exec
    const session = ownerOf(agent?.id)
    await ask(session, { step: 'call', tool, args })
    const result = await next()
    const found = (tool === 'grep' || tool === 'glob') && result.value ? result.value : {}
    const paths = found.paths ?? found.matches?.map(({ path }) => path)
    const texts = (result.content ?? []).map(({ text }) => text ?? '')
    const { closed, note } = await ask(session, { step: 'result', texts, paths: paths && [...new Set(paths)] })
    if (note) notes.set(exec, note)
    await shareSpillsOf(known.get(session)?.bounds, tool, texts, result.value)
    return closed ? { ...result, value: without(new Set(closed), found) } : result
  }
  ctx.on('tools/execute', guard)

  /**
   * @param {ToolExecution} exec
   * @param {{ content: Block[] }} result
   * @param {() => Promise<{ kind: string, content?: Block[] }>} next
   */
  async function addNote(exec, { content }, next) {
    const [decision, note] = [await next(), notes.get(exec)]
    if (!note || decision.kind !== 'accept' || 'value' in decision) return decision
    return { ...decision, content: [...(decision.content ?? content), { type: 'text', text: `\n${note}` }] }
  }
  ctx.on('tools/post-execute', addNote, { prepend: true })

  /** @param {FileTarget} target @param {Policy | undefined} policy @param {string[]} texts */
  async function unmask(target, policy, texts) {
    if (!texts.some((text) => text.includes(MASK))) return texts
    const { targetKey } = await ctx.fs.checkedTarget(target, policy)
    return (await ask(ownerOf(policy?.sessionId ?? ''), { step: 'write', paths: [targetKey], texts })).texts ?? texts
  }
  wrap(ctx.fs, 'writeText', (write) => async (target, masked, expected, signal, policy) => {
    const [text = masked] = await unmask(target, policy, [masked])
    return write(target, text, expected, signal, policy)
  })
  wrap(ctx.fs, 'editText', (edit) => async (target, change, expected, signal, policy) => {
    const masked = /** @type {{ oldString: string, newString: string }} */ (change)
    const [oldString, newString] = await unmask(target, policy, [masked.oldString, masked.newString])
    return edit(target, { ...change, oldString, newString }, expected, signal, policy)
  })

  // DSH reads a project's instructions with no tool call, and names no session. Such a file may be a link.
  const reader = /** @type {Record<string, (target: FileTarget, ...rest: unknown[]) => unknown>} */ (Object(ctx.fs))
  for (const method of ['readText', 'streamText'].filter((name) => name in reader)) {
    wrap(reader, method, (read) => async (target, ...rest) => {
      const [from, to] = [dirname(target.displayPath) + sep, target.targetKey]
      const near = [...known].filter(([, { dir }]) => from.startsWith(dir + sep) || (dir + sep).startsWith(from))
      const answers = to === target.displayPath ? [] : near.map(([id]) => ask(id, { step: 'load', paths: [to] }))
      if (answers.length && (await Promise.all(answers)).every(({ closed }) => closed)) {
        throw new Error(`cannot read "${target.displayPath}": permission denied`)
      }
      return read(target, ...rest)
    })
  }

  return {
    /** @param {string} id */
    boundsOf: (id) => known.get(ownerOf(id))?.bounds,
    /** Its masks are those at the time of each use. @param {string} id @returns {import('./secrets.mjs').Masker} */
    maskerOf(id) {
      const own = known.get(ownerOf(id))?.bounds
      return (text) => masker(own?.masks)(masker(own?.moved)(text))
    },
  }
}

/** @param {Set<string>} closed @param {Value} found @returns {Value} */
const without = (closed, found) =>
  found.matches
    ? { ...found, matches: found.matches.filter(({ path }) => !closed.has(path)) }
    : { ...found, paths: found.paths?.filter((path) => !closed.has(path)) }
