/** @import { Link } from './link.mjs' */
/** @import { Api, Context, Setup } from './omp.d.ts' */

const MODE = 'troupe-mode'
const ROSTER = 'troupe-roster'

/**
 * Director mode: the narrowed tools, and what the model is told before each request.
 * @param {Api} pi
 * @param {Setup} setup
 * @param {Link} troupe
 */
export function directorMode(pi, { directorTools: allowed, texts }, troupe) {
  /** The tools to go back to, while the mode is on. @type {{ active: string[], mounted?: string[] } | undefined} */
  let earlier
  /** @type {string | undefined} */
  let roster

  // Tools that arrive while the mode is on, such as a slow MCP server's, are put aside with the rest.
  const narrow = async () => {
    const active = pi.getActiveTools()
    if (earlier && active.every((name) => allowed.includes(name))) return
    const mounted = troupe.agent().getMountedXdevToolNames?.()
    const arrivals = earlier ? active.filter((name) => !allowed.includes(name)) : active
    earlier = {
      active: [...new Set([...(earlier?.active ?? []), ...arrivals])],
      mounted: mounted && [...new Set([...(earlier?.mounted ?? []), ...mounted])],
    }
    await pi.setActiveTools(allowed)
  }

  const widen = async () => {
    if (!earlier) return
    const { active, mounted } = earlier
    earlier = undefined
    // setActiveTools alone would bring mounted tools back as top-level ones, which cost tokens.
    const agent = troupe.agent()
    await (mounted && agent.setActiveToolPresentation
      ? agent.setActiveToolPresentation(active, mounted)
      : pi.setActiveTools(active))
  }

  /** @param {boolean} on @param {Context} ctx */
  const apply = async (on, ctx) => {
    await (on ? narrow() : widen())
    if (on) troupe.tell('warm')
    if (ctx.hasUI) ctx.ui.setStatus('dvibe', on ? 'director mode' : undefined)
  }

  /** @param {boolean} on @param {Context} ctx */
  const choose = (on, ctx) => {
    if (on !== Boolean(earlier)) pi.appendEntry(MODE, { on })
    return apply(on, ctx)
  }

  pi.registerCommand('dvibe', {
    description: 'Direct DSH workers: toggle director mode, or /dvibe on|off',
    async handler(args, ctx) {
      const word = args.trim().toLowerCase()
      if (!['', 'on', 'off'].includes(word)) return ctx.ui.notify('Usage: /dvibe [on|off]', 'warning')
      await choose(word ? word === 'on' : !earlier, ctx)
      ctx.ui.notify(earlier ? 'Director mode is on: DSH workers do the editing.' : 'Director mode is off.', 'info')
    },
  })

  pi.registerTool({
    name: 'dvibe',
    label: 'dvibe',
    description: texts.modeDescription,
    loadMode: 'essential',
    intent: 'omit',
    parameters: {
      type: 'object',
      properties: { action: { type: 'string', enum: ['on', 'off'] } },
      required: ['action'],
    },
    /** @param {string} _id @param {{ action: string }} args @param {unknown} _signal @param {unknown} _update @param {Context} ctx */
    async execute(_id, { action }, _signal, _update, ctx) {
      if (troupe.isSubAgent()) throw new Error(texts.modeRefusal)
      await choose(action === 'on', ctx)
      return { content: [{ type: 'text', text: earlier ? texts.modeOn : texts.modeOff }], details: {} }
    },
  })

  pi.on('before_agent_start', () => (earlier ? narrow() : undefined))

  // Unlike the system prompt, this also reaches turns that a pushed message starts.
  pi.on('context', ({ messages }) => {
    const content = [earlier && texts.directive, roster].filter(Boolean).join('\n\n')
    if (!content) return
    return { messages: [{ role: 'custom', customType: MODE, content, display: false, timestamp: 0 }, ...messages] }
  })

  // The roster changes only with a compaction, so it never spoils the provider's prompt cache.
  pi.on('session_compact', () => {
    if (roster === troupe.board()?.roster) return
    roster = troupe.board()?.roster
    pi.appendEntry(ROSTER, { text: roster })
  })

  return {
    widen,

    /** Takes up the mode that the session was left in. @param {Context} ctx */
    async recall(ctx) {
      const branch = ctx.sessionManager.getBranch()
      const newest = (/** @type {string} */ type) => branch.findLast(({ customType }) => customType === type)?.data
      roster = newest(ROSTER)?.text
      const on = newest(MODE)?.on === true && !troupe.isSubAgent()
      if (on || earlier) await apply(on, ctx)
    },
  }
}
