// Where DSH's generations differ in what only auto-team uses.
import { lacking } from '../common/generations.mjs'

/** @import * as lead from './lead.d.ts' */

/**
 * Prepares each new or resumed agent before its first step. Newer DSH awaits this event, and says why it came.
 * @param {lead.Context} ctx
 * @param {(agent: lead.Agent) => Promise<void> | undefined} prepare
 */
export function onAgentStart(ctx, prepare) {
  ctx.on('agent/created', (/** @type {{ agent: lead.Agent, source?: string }} */ { agent, source }) => {
    const ready = prepare(agent)
    if (source) return ready
    if (ready) agent.runMaintenance(() => ready)
  })
}

/**
 * The tools that an agent can call.
 * @param {lead.Agent} agent
 */
export function toolsOf(agent) {
  const { tools } = agent.ctx
  return tools.schemas?.(agent) ?? tools.getAll(agent)
}

/**
 * Shows an agent its tools one by one, where it would otherwise have only run_code. Returns a function that undoes it.
 * @param {lead.Agent} agent
 */
export function presentNatively(agent) {
  const { tools } = agent.ctx
  if (tools.presentAs) return tools.presentAs('native')
  if (toolsOf(agent).some(({ name }) => name === 'run_code')) throw lacking('tools.presentAs')
  return () => {}
}

/**
 * Starts a sub-agent that can be given further messages, and whose parent is told each time that it finishes.
 * @param {lead.Context} ctx
 * @param {lead.ChildSpec} spec
 */
export async function startChild({ subagents }, spec) {
  if (!subagents.startActivation) return void (await subagents.startContinuable(spec))
  // DSH reads the parent and the prompt from `request`, or in later versions from the top level.
  const { result } = await subagents.startActivation({ ...spec, ...spec.request, delivery: 'parent' })
  result?.catch(() => {}) // the parent is told
}

/**
 * @param {lead.Context} ctx
 * @param {Parameters<lead.Context['subagents']['followup']>} message
 */
export async function messageChild({ subagents }, ...message) {
  await (subagents.sendMessage ? subagents.sendMessage(...message) : subagents.followup(...message))
}
