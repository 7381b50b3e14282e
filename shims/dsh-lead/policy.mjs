// Gives one session the tools and the prompt of its policy.
import { presentNatively } from './generations.mjs'
import { blocks } from './messages.mjs'

/** @import { Assembly, ToolSchema } from '../common/dsh.d.ts' */
/** @import { Agent, Answer, Execution, SessionPolicy } from './lead.d.ts' */

/** @type {SessionPolicy} */
export const PLAIN = { prompt: '', tools: [], monitored: false, readOnly: false }

const SECTION = { name: 'troupe:auto-team', order: 50, text: '{{troupe_auto_team}}' }

/**
 * @param {Agent} agent
 * @param {(event: object, signal: AbortSignal) => Promise<Answer>} ask
 */
export function policyOf(agent, ask) {
  let policy = PLAIN
  /** What is registered on the agent, which outlasts the plugin unless it is undone. @type {Map<string, () => void>} */
  const registered = new Map()

  /** @param {ToolSchema} schema */
  const register = (schema) =>
    agent.ctx.tools.register({
      ...schema,
      output: {
        schema: { type: 'object' },
        render: (/** @type {unknown} */ _, /** @type {Answer} */ { text }) => blocks(text),
        presentationMeta: (/** @type {unknown} */ _, /** @type {Answer} */ { receipts }) => ({
          troupeReceipts: receipts,
        }),
      },
      /** @param {unknown} args @param {Execution} exec */
      async execute(args, exec) {
        const { text, isError, receipts = [] } = await ask({ kind: 'call', tool: schema.name, args }, exec.signal)
        // DSH stores nothing with an error, so a failed run's outcome is an ordinary result.
        if (isError && !receipts.length) throw new Error(text)
        return { text, receipts }
      },
    })

  /** @param {ToolSchema} tool */
  const shown = ({ name }) => !policy.hidden?.includes(name) && (policy.offered?.includes(name) ?? true)

  /** @param {unknown} _assembly @param {unknown} _context @param {() => Promise<Assembly>} next */
  const hide = async (_assembly, _context, next) => {
    const assembly = await next()
    const sections = assembly.sections.filter(({ name }) => !policy.hiddenSections?.includes(name))
    // A section's text is a template, while a variable's value stays as it is.
    const variables = { ...assembly.variables, troupe_auto_team: policy.prompt }
    return { ...assembly, sections, variables, ...(assembly.tools && { tools: assembly.tools.filter(shown) }) }
  }

  return {
    policy: () => policy,

    /** What stays the same stays registered, since the score changes the policy while it runs. @param {SessionPolicy} next */
    apply(next) {
      policy = next
      const { prompt, tools, readOnly } = next
      /** @type {Map<string, () => () => void>} */
      const wanted = new Map(tools.map((tool) => [tool.name, () => register(tool)]))
      if (prompt) wanted.set('prompt', () => agent.ctx.systemPrompt.section(SECTION))
      if (tools.length) wanted.set('hiding', () => agent.ctx.on('system-prompt/assemble', hide))
      if (readOnly) wanted.set('native', () => presentNatively(agent))
      for (const [key, undo] of registered) {
        if (wanted.has(key)) continue
        registered.delete(key)
        undo()
      }
      for (const [key, add] of wanted) if (!registered.has(key)) registered.set(key, add())
    },
  }
}
