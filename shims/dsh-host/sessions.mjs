import { eventsOf, jobsOf, selectModel, stopChildren, storedHeader } from '../common/generations.mjs'
import { fitCompaction } from './compaction.mjs'
import { watchDenials } from './denials.mjs'
import { listen, reporter, skipEarlyFlushes } from './events.mjs'
import { guardTools } from './guard.mjs'
import { isBusy, probeLock, retryWhileBusy } from './locks.mjs'
import { shapePrompt } from './prompt.mjs'
import { meterRequests } from './requests.mjs'
import { hideInLog, hideInResults } from './secrets.mjs'
import { limitFiles } from './sizes.mjs'
import { guardSpills } from './spills.mjs'
import { interruptions, reportSteps, userMessage } from './steps.mjs'
import { keepThroughSummaries } from './summaries.mjs'

/** @import { Agent, AgentHandle, AgentSetup, Context, Route, ToolExecution, ToolSchema } from '../common/dsh.d.ts' */
/** @import { Peer } from '../common/rpc.mjs' */
/** @import { Bounds, Confinement } from './confine.mjs' */
/** @import { Reporter } from './events.mjs' */
/** @import { Prompt } from './prompt.mjs' */

/**
 * @typedef {object} Opening
 * @property {string} session
 * @property {boolean} resume
 * @property {string} dir
 * @property {Route} model
 * @property {Bounds} bounds
 * @property {Prompt} prompt
 * @property {boolean} holdTools
 * @property {boolean} steps
 * @property {import('./sizes.mjs').FileLimit} [fileLimit]
 * @property {ToolSchema[]} tools Tools that the daemon carries out.
 */

/**
 * @param {Context} ctx
 * @param {Peer} peer
 * @param {Confinement} confinement
 * @param {import('./storage.mjs').Known} known
 * @param {boolean} eager Whether a first model request may go while its message is still being saved.
 */
export function sessionMethods(ctx, peer, { bounds }, known, eager) {
  /** @type {Map<string, AgentHandle & { report: Reporter, calls: ReturnType<typeof interruptible.watch> }>} */
  const sessions = new Map()
  /** @param {string} id */
  const reporterOf = (id) => sessions.get(id)?.report
  listen(ctx, reporterOf)
  const flush = skipEarlyFlushes(ctx, reporterOf)
  /** @param {string} id */
  const reporterOrParents = (id) => reporterOf(id) ?? forChild(id)
  const pingProvider = meterRequests(ctx, reporterOrParents)
  fitCompaction(ctx, reporterOrParents)
  keepThroughSummaries(ctx, reporterOf)
  const interruptible = interruptions(ctx)

  const guard = guardTools(ctx, peer, bounds, known)
  const { maskerOf } = guard
  guardSpills(ctx, guard)
  ctx.on('agent/created', (/** @type {{ agent: Agent }} */ { agent: { session } }) => {
    const parent = session.header.parentSession
    if (parent && sessions.has(parent)) hideInLog(session, maskerOf(parent))
  })

  /** A Lead's reporter is metered through the Lead's session. @param {string} id */
  function forChild(id) {
    const parent = reporterOf(ctx.get('agents').get(id)?.session.header.parentSession)
    return (
      parent && {
        emit: (/** @type {object} */ event) => parent.emit({ ...event, child: true }),
        ask: (/** @type {object} */ event, /** @type {AbortSignal | undefined} */ signal) =>
          parent.ask({ ...event, child: true }, signal),
      }
    )
  }

  /** @param {string} id */
  const opened = (id) => {
    const found = sessions.get(id)
    if (!found) throw new Error(`session ${id} is not open`)
    return found
  }

  /**
   * DSH's errors for a session that is missing and one that is unreadable differ only in their text.
   * @template T
   * @param {string} id
   * @param {Promise<T>} loading
   */
  const stored = (id, loading) =>
    loading.catch(async (error) => {
      if (isBusy(error)) throw Object.assign(new Error(error.message), { code: 'BUSY' })
      const exists = await storedHeader(ctx, id).catch(() => true)
      throw Object.assign(new Error(error.message), { code: exists ? 'CORRUPT' : 'NOT_FOUND' })
    })

  /** @param {Opening} opening @returns {AgentSetup} */
  const agentSetup = ({ session, model, prompt, tools, holdTools }) => ({
    agentOptions: { provider: model.provider, model: model.model },
    setup(agentCtx) {
      shapePrompt(agentCtx, prompt)
      hideInResults(agentCtx, maskerOf(session))
      agentCtx.on('tools/pre-execute', async (/** @type {ToolExecution} */ exec, /** @type {() => unknown} */ next) => {
        if (holdTools) await opened(session).report.ask({ kind: 'hold', tool: exec.name }, exec.signal)
        return next()
      })
      for (const schema of tools) {
        agentCtx.tools.register({
          ...schema,
          output: { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] },
          async execute(args, exec) {
            const call = { kind: 'tool', tool: schema.name, text: JSON.stringify(args) }
            const { text, endTurn } = await opened(session).report.ask(call, exec.signal)
            if (endTurn) exec.concludeTurn()
            return text
          },
        })
      }
    },
  })

  return {
    pingProvider,

    /** @param {Opening} opening */
    async open(opening) {
      const { session: id, resume, dir } = opening
      known.set(id, opening)
      const { agent, dispose } = await (resume
        ? stored(
            id,
            retryWhileBusy(() => ctx.agents.resume({ resumeSessionId: id, ...agentSetup(opening) })),
          )
        : ctx.agents.create({ sessionId: id, meta: { cwd: dir }, ...agentSetup(opening) })
      ).catch((error) => {
        known.delete(id)
        throw error
      })
      /** @param {string} text */
      const onDenied = (text) => reporterOf(id)?.emit({ kind: 'denied', text, exitCode: 1 })
      bounds.set(id, { ...opening.bounds, onDenied })
      watchDenials(agent.ctx, opening.bounds, (text, exitCode, signal) =>
        opened(id).report.ask({ kind: 'denied', text, exitCode }, signal),
      )
      hideInLog(agent.session, maskerOf(id))
      selectModel(agent, opening.model)
      const report = reporter(peer, agent.session, flush, eager)
      if (opening.fileLimit) limitFiles(agent.ctx, dir, opening.fileLimit)
      if (opening.steps) reportSteps(agent, report)
      sessions.set(id, { agent, dispose, report, calls: interruptible.watch(agent) })
      // The daemon knows which parked messages still count, and sends those again.
      agent.inbox.clear()
      return {
        read: eventsOf(agent.session)
          .filter(({ type }) => type === 'user/message')
          .map(({ data }) => data.id),
      }
    },

    /** @param {{ session: string, messages: { id: string, text: string, interrupt?: string }[] }} params */
    steer({ session, messages }) {
      const { agent, calls } = opened(session)
      for (const [i, { id, text, interrupt }] of messages.entries()) {
        if (interrupt) calls.interrupt(id, interrupt)
        // A step takes what is there when it starts, so only the last may start one.
        agent[i < messages.length - 1 ? 'inject' : 'steer'](userMessage(id, text))
      }
    },

    /** @param {{ session: string }} params */
    jobs: ({ session }) =>
      jobsOf(ctx, opened(session).agent)
        .filter(({ status }) => status === 'running')
        .map(({ id, label }) => ({ id, command: label })),

    /** @param {{ session: string }} params */
    async close({ session }) {
      const { agent, dispose, report, calls } = opened(session)
      agent.cancel({ kind: 'user' })
      await stopChildren(ctx, agent)
      await agent.whenIdle()
      await report.drained()
      await dispose()
      calls.forget()
      sessions.delete(session)
      bounds.delete(session)
      known.delete(session)
    },

    /** @param {{ session: string }} params */
    async sessionDir({ session }) {
      const header = await stored(session, storedHeader(ctx, session))
      if (!header) throw Object.assign(new Error('no such session'), { code: 'NOT_FOUND' })
      await stored(
        session,
        retryWhileBusy(async () => known.has(session) || probeLock(ctx, session, header.cwd)),
      )
      return header.cwd
    },
  }
}
