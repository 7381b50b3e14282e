/** @import { Result } from '../common/bridge.mjs' */
/** @import { Link } from './link.mjs' */
/** @import { Api, Context, Model, Setup } from './omp.d.ts' */
/** @import { View } from './view.mjs' */

/** @param {Model | undefined} model */
const spec = (model) => model && `${model.provider}/${model.id}`

/**
 * @param {Api} pi
 * @param {Setup} setup
 * @param {Link} troupe
 * @param {View} screen
 */
export function registerTools(pi, setup, troupe, screen) {
  /** @param {Context} ctx */
  const hints = (ctx) => ({
    role: pi.pi.settings?.getModelRole('dsh'),
    roleModel: spec(ctx.models.resolve('@dsh')),
    session: spec(ctx.model),
    effort: pi.getThinkingLevel(),
  })

  for (const { name, description, parameters, readOnly } of setup.tools) {
    const label = name.replace('_', ' ')
    pi.registerTool({
      name,
      label,
      description,
      parameters,
      loadMode: 'essential',
      // The cards say what a call is for, and troupe judges the arguments.
      intent: 'omit',
      lenientArgValidation: true,
      approval: readOnly ? 'read' : 'exec',
      /** @param {string} _id @param {object} args @param {AbortSignal | undefined} signal @param {unknown} _update @param {Context} ctx */
      async execute(_id, args, signal, _update, ctx) {
        /** @type {Result} */
        const { text, isError, card, receipts } = await troupe.request(
          'call',
          { tool: name, args, hints: hints(ctx) },
          signal,
        )
        return { content: [{ type: 'text', text }], isError, details: { card, troupeReceipts: receipts } }
      },
      ...screen.cards(label),
    })
  }
}
