// Runs a project's setup and checks, confined as a session's commands are.
import { rm } from 'node:fs/promises'
import { runCommand } from '../common/generations.mjs'

/** @import { Context } from '../common/dsh.d.ts' */
/** @import { Bounds, Confinement } from './confine.mjs' */

/**
 * @param {Context} ctx
 * @param {Confinement} confinement
 */
export function commandMethods(ctx, { bounds }) {
  return {
    /** @param {{ id: string, text: string, dir: string, bounds: Bounds }} command */
    async run({ id, text, dir, bounds: own }) {
      bounds.set(id, own)
      try {
        const { exitCode, stdout, stderr } = await runCommand(ctx, {
          command: `exec 2>&1\n${text}`,
          workdir: dir,
          sandboxPolicy: { ...ctx.sandboxPolicy.resolve(), workspaceRoot: dir, sessionId: id },
        })
        // DSH keeps all of a long output, keys included, in a file that nobody is told of.
        if (stdout.spillPath) await rm(stdout.spillPath, { force: true })
        return { code: exitCode ?? -1, output: stdout.text + stderr.text }
      } finally {
        bounds.delete(id)
      }
    },
  }
}
