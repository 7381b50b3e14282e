// Asks troupe before each tool call of a Lead and its sub-agents, and makes their commands read-only.
import { wrap } from '../common/wrap.mjs'
import { toolsOf } from './generations.mjs'

/** @import { Agent, Context, Execution } from './lead.d.ts' */
/** @import { Lead } from './session.mjs' */

/**
 * @param {Context} ctx
 * @param {(agent: Agent | undefined) => Lead | undefined} leadOf
 * @param {(lead: Lead, error: Error) => void} fallBack
 */
export function guardTools(ctx, leadOf, fallBack) {
  // DSH's own switch of mode is stored in the session, where it would outlast a reset, a fork and the plugin,
  // and /permission would lift it. This wrapper acts only while a call is in here.
  /** @type {Set<Execution>} */
  const confined = new Set()
  wrap(ctx.sandboxPolicy, 'resolve', (resolve) => (request) => {
    const resolved = resolve(request)
    return [...confined].some(({ agent }) => agent?.id === request?.session?.id)
      ? { ...resolved, mode: 'read-only' }
      : resolved
  })

  /** Only a tool that DSH confines call by call can ask for more. A persistent shell keeps its first mode. */
  const confinable = (/** @type {Execution} */ exec, /** @type {Agent} */ agent) => {
    const schema = toolsOf(agent).find(({ name }) => name === exec.name)
    if (!schema?.parameters.properties?.sandbox_permissions) return false
    confined.add(exec)
    const resolved = agent.ctx.get('sandboxPolicy')?.resolve({ session: agent.session })
    confined.delete(exec)
    return resolved?.mode === 'read-only'
  }

  /** @param {Execution} exec @param {() => Promise<unknown>} next */
  async function permit(exec, next) {
    const { agent, name: tool, arguments: args } = exec
    const lead = leadOf(agent)
    if (!agent || !lead?.policy().monitored) return next()
    const byReporter = agent.id === lead.policy().reporter
    const { text: reason } = await lead
      .ask({ kind: 'allow', tool, args, byReporter, confinable: confinable(exec, agent) })
      .catch((error) => {
        if (!error.code) fallBack(lead, error)
        return { text: error.message }
      })
    return reason ? { kind: 'deny', reason } : next()
  }
  ctx.on('tools/pre-execute', permit, { prepend: true })

  /** @param {Execution} exec @param {() => Promise<unknown>} next */
  async function confine(exec, next) {
    if (leadOf(exec.agent)?.policy().readOnly) confined.add(exec)
    try {
      return await next()
    } finally {
      confined.delete(exec)
    }
  }
  ctx.on('tools/execute', confine, { prepend: true })
}
