// What the daemon can do within a turn: add a text between two steps, and cut short the calls that a message waits behind.
import { randomUUID } from 'node:crypto'
import { wrap } from '../common/wrap.mjs'

/** @import { Agent, Context, Message, ShellRequest, ShellResult, ToolExecution } from '../common/dsh.d.ts' */
/** @import { Reporter } from './events.mjs' */

/** @param {string} id @param {string} text @returns {Message} */
export const userMessage = (id, text) => ({
  id,
  role: 'user',
  source: { kind: 'user' },
  content: [{ type: 'text', text }],
})

/**
 * Asks the daemon before each step of a turn but the first.
 * @param {Agent} agent
 * @param {Reporter} report
 */
export function reportSteps(agent, report) {
  /**
   * @param {{ step: number, signal: AbortSignal }} position
   * @param {() => Promise<{ kind: string, messages: Message[] }>} next
   */
  async function beforeStep({ step, signal }, next) {
    const text = step > 1 && (await report.ask({ kind: 'step' }, signal))
    const decision = await next()
    if (!text || decision.kind !== 'enter') return decision
    return { ...decision, messages: [...decision.messages, userMessage(randomUUID(), text)] }
  }
  agent.ctx.on('agent/pre-step', beforeStep)
}

/**
 * DSH's own cancellation would end the turn, and drop the command's output.
 * @param {Context} ctx
 */
export function interruptions(ctx) {
  /** Each is aborted, with what its calls are told, from an interruption to the next step. @type {Map<unknown, AbortController>} */
  const controllers = new Map()
  /** @param {AbortSignal | undefined} theirs @param {AbortSignal} ours */
  const either = (theirs, ours) => (theirs ? AbortSignal.any([theirs, ours]) : ours)

  /**
   * @param {ShellRequest} spec
   * @returns {[ShellRequest, (result: ShellResult) => ShellResult]} The spec to run, and what to make of its result.
   */
  function interruptible(spec) {
    const ours = controllers.get(spec.sandboxPolicy?.sessionId)?.signal
    if (!ours || spec.onExpiry === 'none') return [spec, (result) => result] // a background job goes on
    return [
      { ...spec, signal: either(spec.signal, ours) },
      (result) => {
        if (!result.aborted || spec.signal?.aborted) return result
        const text = [result.stderr.text.trimEnd(), ours.reason].filter(Boolean).join('\n')
        return { ...result, aborted: false, stderr: { ...result.stderr, text } }
      },
    ]
  }
  if (ctx.shell.execute) {
    wrap(/** @type {Required<Context['shell']>} */ (ctx.shell), 'execute', (execute) => async (request) => {
      const [spec, finish] = interruptible(request)
      const command = await execute(spec)
      wrap(command, 'result', (result) => () => result().then(finish))
      return command
    })
  } else {
    wrap(ctx.shell, 'run', (run) => (request) => {
      const [spec, finish] = interruptible(request)
      return run(spec).then(finish)
    })
  }

  /** @type {{ wait(id: string, ms: number, owner?: Agent | string, signal?: AbortSignal): Promise<unknown> } | undefined} */
  const jobs = ctx.get('jobs')
  if (jobs?.wait) {
    wrap(jobs, 'wait', (wait) => async (id, ms, owner, signal) => {
      const ours = controllers.get(typeof owner === 'object' ? owner.id : owner)?.signal
      try {
        return await wait(id, ms, owner, ours ? either(signal, ours) : signal)
      } catch (error) {
        if (!ours?.aborted || signal?.aborted) throw error
        return wait(id, 1, owner, signal)
      }
    })
  }

  return {
    /** @param {Agent} agent */
    watch({ id, ctx: agentCtx }) {
      controllers.set(id, new AbortController())
      /** @type {string | undefined} */
      let waiting
      agentCtx.on('agent/pre-step', (/** @type {{ messages: Message[] }} */ { messages }, next) => {
        if (messages.some((message) => message.id === waiting)) controllers.set(id, new AbortController())
        return next()
      })
      agentCtx.on('tools/pre-execute', (/** @type {ToolExecution} */ { name }, next) => {
        const signal = controllers.get(id)?.signal
        return name === 'bash' && signal?.aborted ? { kind: 'deny', reason: signal.reason } : next()
      })
      return {
        /** @param {string} messageId @param {string} notice */
        interrupt(messageId, notice) {
          waiting = messageId
          controllers.get(id)?.abort(notice)
        },
        forget: () => controllers.delete(id),
      }
    },
  }
}
