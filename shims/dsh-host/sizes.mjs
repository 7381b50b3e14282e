import { stat } from 'node:fs/promises'
import { resolve } from 'node:path'

/** @import { Context, ToolExecution } from '../common/dsh.d.ts' */

/** @typedef {{ tools: string[], bytes: number, refusal: string }} FileLimit */

/**
 * Keeps a large file from the tools that would load it whole, and hold up every session of the host.
 * @param {Context} agentCtx
 * @param {string} dir
 * @param {FileLimit} limit
 */
export function limitFiles(agentCtx, dir, { tools, bytes, refusal }) {
  /** @param {ToolExecution} exec @param {() => unknown} next */
  async function refuse({ name, arguments: args }, next) {
    const { file_path: file, path } = Object(args)
    if (!tools.includes(name)) return next()
    const found = await stat(resolve(dir, String(file ?? path))).catch(() => undefined) // the tool says what is wrong
    return found && found.size > bytes ? { kind: 'deny', reason: refusal } : next()
  }
  agentCtx.on('tools/pre-execute', refuse)
}
