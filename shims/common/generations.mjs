// Where DSH's generations differ. Each function goes by what is there, never by a version number.
// docs/compatibility.md says in which versions each shape was run or read.

/** @import { Agent, Context, Route, Session, SessionEvent, ShellRequest } from './dsh.d.ts' */
/** @import * as lead from '../dsh-lead/lead.d.ts' */

/** @param {string} feature */
export const lacking = (feature) =>
  Object.assign(new Error(`troupe needs DSH's ${feature}, which this DSH lacks or bypasses`), { code: 'UNSUPPORTED' })

/**
 * Throws the name of the first method that is missing. In "a|b", either will do.
 * @param {Pick<Context, 'get'>} ctx
 * @param {Record<string, string[]>} needs Methods by service.
 */
export function requireMethods(ctx, needs) {
  for (const [service, methods] of Object.entries(needs)) {
    const missing = methods.find((names) => !names.split('|').some((name) => ctx.get(service)?.[name]))
    if (missing) throw lacking(`${service}.${missing}`)
  }
}

/**
 * Runs a command to its end.
 * @param {Context} ctx
 * @param {ShellRequest} request
 */
export async function runCommand({ shell }, request) {
  const spec = shell.resolve(request)
  return shell.execute ? (await shell.execute(spec)).result() : shell.run(spec)
}

/** @param {Session} session @returns {SessionEvent[]} */
export function eventsOf(session) {
  if (session.events) return session.events
  if (!session.eventAt) throw lacking('session.events|eventAt')
  return Array.from({ length: session.seq }, (_, seq) => seq).flatMap((seq) => session.eventAt?.(seq) ?? [])
}

/**
 * A stored session's header, if there is one.
 * @param {Context} ctx
 * @param {string} id
 */
export async function storedHeader({ sessionPersistence: store }, id) {
  return store.stat ? (await store.stat(id))?.header : (await store.list()).find((header) => header.id === id)
}

/**
 * Makes an agent use this model and effort, whatever its earlier runs used.
 * @param {Agent} agent
 * @param {Route} route
 */
export function selectModel(agent, route) {
  if (agent.model) return agent.model.select(route)
  agent.ctx.on('agent/request', async (_, /** @type {() => Promise<Route>} */ next) => {
    const { reasoningEffort: _ofEarlierRun, ...config } = await next()
    return { ...config, ...route }
  })
}

/** @param {string} name A part of the prompt. @returns {string} The name by which the daemon knows it. */
export const promptPart = (name) => (name === 'deployment:persona-prefix' ? 'deployment:persona' : name)

/**
 * Ends an agent's sub-agents, which frees their sessions.
 * @param {Context} ctx
 * @param {Agent} agent
 */
export async function stopChildren(ctx, agent) {
  /** @type {lead.Context['subagents'] | undefined} */
  const subagents = ctx.get('subagents')
  await (subagents?.drainDescendants?.([agent]) ?? subagents?.drainContinuableDescendants?.([agent]))
}

/**
 * An agent's jobs. Older DSH lists them for the agent and newer for its id, and each finds none for the other.
 * @param {Context} ctx
 * @param {Agent} agent
 * @returns {{ id: string, label: string, status: string }[]}
 */
export function jobsOf(ctx, agent) {
  const jobs = [agent, agent.id].flatMap((owner) => ctx.get('jobs')?.list(owner) ?? [])
  return [...new Map(jobs.map((job) => [job.id, job])).values()]
}
