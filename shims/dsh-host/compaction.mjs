// Applies the daemon's plan for each model's context window. Older DSH has no fixed sizes, and is left as it is.

/** @import { Agent, Context, Route } from '../common/dsh.d.ts' */
/** @import { Reporter } from './events.mjs' */

/** @typedef {{ reply?: number, headroom: number, summary: number }} Plan */
/** @typedef {{ headroomTokens: number, maxTokens: number }} Sizes */
/** @typedef {{ config?: Sizes & { modelPolicies: (Route & Partial<Sizes>)[] } }} Engine */

/**
 * @param {Context} ctx
 * @param {(sessionId: string) => Pick<Reporter, 'ask'> | undefined} reporterOf
 */
export function fitCompaction(ctx, reporterOf) {
  /** @type {Engine | undefined} */
  const engine = ctx.get('compaction')
  if (engine?.config?.headroomTokens === undefined) return
  /** @type {Map<string, Plan>} */
  const plans = new Map()

  /** @param {Agent} agent @param {Route} route @param {AbortSignal} signal */
  async function planFor(agent, { provider, model }, signal) {
    const key = `${provider}/${model}`
    if (plans.has(key)) return plans.get(key)
    // The model of a session's earlier run may be gone. If this run's is, its request says so.
    const info = await ctx.llm.resolveModelInfo(provider, model).catch(() => undefined)
    if (!info?.context) return undefined
    const limits = { window: info.context.contextWindow, output: info.defaultMaxTokens }
    /** @type {Plan | undefined} */
    const plan = await reporterOf(agent.id)?.ask({ kind: 'limits', limits }, signal)
    if (!plan || !engine?.config) return undefined
    const { headroomTokens, maxTokens, modelPolicies } = engine.config
    // What the user has set for this model wins, as does a smaller size for all.
    const policy = {
      provider,
      model,
      headroomTokens: Math.min(headroomTokens, plan.headroom),
      maxTokens: Math.min(maxTokens, plan.summary),
      ...modelPolicies.find((theirs) => theirs.provider === provider && theirs.model === model),
    }
    engine.config = { ...engine.config, modelPolicies: [policy, ...modelPolicies] }
    plans.set(key, plan)
    return plan
  }

  /**
   * A resumed session may compact before its first request, for its last model or for the next.
   * @param {{ agent: Agent, signal: AbortSignal }} step
   * @param {() => unknown} next
   */
  async function beforeStep({ agent, signal }, next) {
    const last = agent.session.requestHeader()?.config
    if (last) await planFor(agent, last, signal)
    await planFor(agent, agent.options, signal)
    return next()
  }
  ctx.on('agent/pre-step', beforeStep, { prepend: true })

  /** @param {{ agent: Agent, signal: AbortSignal }} request @param {() => Promise<Route>} next */
  async function limitReply({ agent, signal }, next) {
    const config = await next()
    const maxTokens = (await planFor(agent, agent.options, signal))?.reply
    return maxTokens ? { ...config, maxTokens } : config
  }
  ctx.on('agent/request', limitReply)
}
