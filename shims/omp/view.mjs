import { MESSAGE } from './delivery.mjs'

/** @import { Board, Card } from '../common/bridge.mjs' */
/** @import { Api, Component, Context, Theme, Tui } from './omp.d.ts' */
/** @typedef {ReturnType<typeof view>} View */

const FOLDED_LINES = 5
const PANEL_LINES = 8

/** Arguments come straight from a model, and must not steer the terminal. @param {unknown} text */
const oneLine = (text) => String(text).replace(/[\p{Cc}\p{Bidi_Control}\s]+/gu, ' ')

/** @param {string[]} lines @param {number} limit */
const fold = (lines, limit) =>
  lines.length > limit + 1 ? [...lines.slice(0, limit), `  … ${lines.length - limit} more`] : lines

/**
 * What the user sees: tool cards, pushed messages, the panel and the footer.
 * @param {Api} pi
 * @param {Tui} tui
 */
export function view(pi, { Text, truncateToWidth }) {
  /** @param {string[]} lines @returns {Component} */
  const clipped = (lines) => ({
    render: (width) => lines.map((line) => truncateToWidth(line.replaceAll('\t', '  '), width)),
    invalidate() {},
  })

  pi.registerMessageRenderer(MESSAGE, ({ content }, { expanded }, theme) => {
    const outcomes = String(content)
      .split(/\n\n(?=⟨)/)
      .map((outcome) => {
        const [head = '', ...rest] = outcome.split('\n')
        const lines = expanded ? rest : fold(rest, FOLDED_LINES)
        const title = expanded ? head : truncateToWidth(head, 400)
        return [theme.fg('accent', title), ...lines.map((line) => theme.fg('muted', line))].join('\n')
      })
    return new Text(outcomes.join('\n'), 1, 0)
  })

  return {
    /** @param {string} label */
    cards: (label) => ({
      /** @param {Record<string, unknown> | undefined} args @param {unknown} _ @param {Theme} theme */
      renderCall(args, _, theme) {
        const subject = args?.label || args?.runId || args?.task
        return clipped([theme.fg('accent', `▶ ${label}`) + (subject ? ` → ${oneLine(subject).slice(0, 400)}` : '')])
      },

      /**
       * A call that oh-my-pi itself refused has no card.
       * @param {{ details?: { card?: Card }, content: { text?: string }[] }} result
       * @param {{ expanded: boolean }} options
       * @param {Theme} theme
       */
      renderResult({ details, content }, { expanded }, theme) {
        const { tone, title, lines = [] } = details?.card ?? { tone: 'error', title: oneLine(content[0]?.text ?? '') }
        const heading = new Text(theme.fg(tone, title), 0, 0)
        const indented = lines.map((line) => `  ${line}`)
        const body = clipped(
          (expanded ? indented : fold(indented, FOLDED_LINES)).map((line) => theme.fg('muted', line)),
        )
        return { ...body, render: (/** @type {number} */ width) => [...heading.render(width), ...body.render(width)] }
      },
    }),

    /** @param {Context} ctx @param {Board | undefined} board */
    show(ctx, board) {
      if (!ctx.hasUI) return
      ctx.ui.setStatus('dsh', board?.footer)
      const rows = fold(board?.panel?.map((line) => `  ${line}`) ?? [], PANEL_LINES)
      /** @param {unknown} _ @param {Theme} theme */
      const panel = (_, theme) =>
        clipped([theme.fg('accent', ' dsh runs'), ...rows.map((row) => theme.fg('muted', row))])
      // Only plain lines reach an rpc client.
      const content = ctx.mode === 'rpc' ? ['dsh runs', ...rows] : panel
      ctx.ui.setWidget('dsh', rows.length > 0 ? content : undefined, { placement: 'aboveEditor' })
    },
  }
}
