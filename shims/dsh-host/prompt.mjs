import { promptPart } from '../common/generations.mjs'

/** @import { Assembly, Context, ToolSchema } from '../common/dsh.d.ts' */

/**
 * @typedef {object} Prompt
 * @property {Record<string, string>} sections Replacement texts by name; an empty one drops its section.
 * @property {Record<string, string>} contexts
 * @property {Record<string, { description?: string, parameters?: Record<string, object | null> }>} tools
 * @property {string[]} deniedTools
 */

/**
 * Applies the daemon's changes to one session's prompt and tools.
 * @param {Context} agentCtx
 * @param {Prompt} prompt
 */
export function shapePrompt(agentCtx, prompt) {
  if (prompt.deniedTools.length) agentCtx.tools.restrict({ deny: prompt.deniedTools })

  /** @param {unknown} _assembly @param {unknown} _context @param {() => Promise<Assembly>} next */
  const assemble = async (_assembly, _context, next) => {
    const assembly = await next()
    const variables = { ...assembly.variables }
    // A part's text is a template, while a variable's value stays as it is.
    /** @param {string} name @param {string} text @param {number} order Newer DSH stores it with a section. */
    const ours = (name, text, order) => {
      const variable = `troupe_${Object.keys(variables).length}`
      variables[variable] = text
      // Under DSH's own name, newer DSH would put its text back.
      return text ? [{ name: `troupe:${name}`, text: `{{${variable}}}`, order }] : []
    }
    /** @param {Assembly['sections']} parts @param {Record<string, string>} texts Those that replace nothing go last. */
    const replace = (parts, texts) => {
      const names = parts.map((part) => promptPart(part.name))
      return [...new Set([...names, ...Object.keys(texts)])].flatMap((name) => {
        const text = texts[name]
        const theirs = parts.filter((_, i) => names[i] === name)
        return text === undefined ? theirs : ours(name, text, theirs[0]?.order ?? 0)
      })
    }
    return {
      ...assembly,
      variables,
      sections: replace(assembly.sections, prompt.sections),
      contexts: replace(assembly.contexts, prompt.contexts),
      // Newer DSH keeps tools out of the assembly, so there they keep its wording.
      tools: assembly.tools?.map((tool) => reword(tool, prompt.tools[tool.name])),
    }
  }
  agentCtx.on('system-prompt/assemble', assemble)
}

/**
 * @param {ToolSchema} tool
 * @param {Prompt['tools'][string] | undefined} change A null parameter is dropped; another is merged in.
 * @returns {ToolSchema}
 */
function reword(tool, change) {
  if (!change) return tool
  const properties = Object.entries(tool.parameters.properties ?? {}).flatMap(([name, schema]) => {
    const patch = change.parameters?.[name]
    return patch === null ? [] : [[name, Object.assign({}, schema, patch)]]
  })
  return {
    ...tool,
    description: change.description ?? tool.description,
    parameters: { ...tool.parameters, properties: Object.fromEntries(properties) },
  }
}
