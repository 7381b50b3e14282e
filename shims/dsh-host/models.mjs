/** @import { Context } from '../common/dsh.d.ts' */

/** @param {Context} ctx */
export function modelMethods(ctx) {
  /** @param {{ provider: string, model: string }} route */
  async function describe({ provider, model }) {
    const { reasoning } = await ctx.llm.resolveModelInfo(provider, model)
    return {
      provider,
      model,
      efforts: reasoning?.efforts.map((effort) => effort.id),
      defaultEffort: reasoning?.defaultEffort,
    }
  }

  return {
    describe,
    defaultModel: () => ctx.agentDefaultModel.currentSelection(),
    async models() {
      const models = []
      for (const { id: provider } of ctx.llm.listProviders()) {
        for (const { id: model } of await ctx.llm.listModels(provider)) models.push(await describe({ provider, model }))
      }
      return models
    },
  }
}
