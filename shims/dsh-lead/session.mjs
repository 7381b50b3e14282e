// One session that may lead: its connection to troupe, and the acts that troupe asks of it.
import { eventsOf } from '../common/generations.mjs'
import { messageChild, startChild } from './generations.mjs'
import { blocks, notice, receiptsOf, SOURCE } from './messages.mjs'
import { PLAIN, policyOf } from './policy.mjs'

/** @import { Act, Agent, Answer, Context, Link } from './lead.d.ts' */
/** @typedef {ReturnType<typeof leadSession>} Lead */

const REPORTER_MS = 30_000

/**
 * @param {Context} ctx
 * @param {Link} link
 * @param {Agent} agent
 */
export function leadSession(ctx, link, agent) {
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve()
  let stopping = false
  let release = () => {}

  /** An error of troupe's own has a code. Any other is the bridge's death, and the next request starts a new one. */
  const send = (/** @type {object} */ event) =>
    link.send(agent, event).catch((error) => (error.code ? Promise.reject(error) : link.send(agent, event)))

  const { policy, apply } = policyOf(agent, (event, signal) => queue.then(() => link.send(agent, event, signal)))
  const pending = () => [...agent.inbox.nextStep, ...agent.inbox.nextTurn]
  const betweenSteps = () => stopping || agent.status === 'idle'
  const reporter = () => policy().reporter ?? ''

  /** @type {Record<string, (act: Act) => unknown>} */
  const acts = {
    inspect() {},
    apply: (act) => apply(act.policy),
    push: ({ text, receipts }) => agent.steer(notice(text, receipts)),
    notify({ text }) {
      // In a step it would part a tool call from its result. Between steps, injecting it would cost a request.
      if (betweenSteps()) agent.session.append('user/message', notice(text), { surfaceOp: 'append' })
      else agent.inject(notice(text))
    },
    async listReceipts() {
      if (!betweenSteps()) return {}
      for (const data of pending()) if (receiptsOf({ type: 'user/message', data }).length) agent.inbox.remove(data.id)
      const receipts = eventsOf(agent.session).flatMap(receiptsOf)
      await ctx.sessions.flush(agent.session)
      return { listed: true, receipts }
    },
    release: () => release(),
    startGoal: ({ text, rounds }) => void ctx.goals.create(agent, { objective: text, maxGoalRounds: rounds }),
    pauseGoal: () => void ctx.goals.pause(agent, ctx.goals.get(agent)),
    resumeGoal({ rounds }) {
      if (rounds) ctx.goals.edit(agent, ctx.goals.get(agent), { maxGoalRounds: rounds })
      ctx.goals.resume(agent, ctx.goals.get(agent))
    },
    async findReporter() {
      return { hasReporter: (await ctx.subagents.listDescendants(agent.id)).some(({ id }) => id === reporter()) }
    },
    startReporter: ({ text, reporter: { name, provider } }) =>
      startChild(ctx, {
        provider,
        label: name,
        childId: reporter(),
        signal: AbortSignal.timeout(REPORTER_MS),
        request: { parent: agent, prompt: blocks(text) },
      }),
    messageReporter: ({ text }) =>
      messageChild(ctx, agent, reporter(), blocks(text), {
        source: { kind: SOURCE },
        signal: AbortSignal.timeout(REPORTER_MS),
      }),
  }

  /** Sends an event after those before it. @param {object} event @param {Promise<unknown>} [once] */
  const ask = (event, once) => {
    const answer = Promise.all([queue, once]).then(() => send(event))
    queue = answer.catch(() => {})
    return answer
  }

  return {
    agent,
    policy,
    apply,
    ask,
    /** For events whose loss a later one makes up for. @param {object} event @param {Promise<unknown>} [once] */
    emit: (event, once) => void ask(event, once).catch(() => {}),

    /** @param {Act} act */
    async act(act) {
      const carryOut = acts[act.kind]
      if (!carryOut) throw new Error(`auto-team has no act ${act.kind}; restart DSH, since troupe has changed`)
      const result = await carryOut(act)
      const idle = agent.status === 'idle'
      return { ...(result ?? {}), goal: ctx.goals.get(agent), idle }
    },

    /** Keeps the turn open for as long as troupe says, and no message comes. @param {AbortSignal} signal */
    async hold(signal) {
      const wake = () => release()
      const off = agent.ctx.on('agent/inbox/inserted', wake)
      signal.addEventListener('abort', wake)
      stopping = true
      try {
        while (policy().monitored && !pending().length && !signal.aborted) {
          const released = new Promise((resolve) => {
            release = () => resolve(undefined)
          })
          if (!(await ask({ kind: 'stopping' })).hold) return
          await released
        }
      } finally {
        stopping = false
        signal.removeEventListener('abort', wake)
        off()
      }
    },

    /** Makes the session plain DSH again. Without troupe to hold its turns, a team's goal would spin. */
    detach() {
      const led = reporter()
      try {
        apply(PLAIN)
        if (led) ctx.goals.disarm(agent)
      } catch {
        // The agent has gone, and its registrations with it.
      }
      release()
    },
  }
}
