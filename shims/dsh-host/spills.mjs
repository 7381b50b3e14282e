// DSH keeps an output that is too long for the context in a file, and tells the model to read that. All of a host's are in
// one closed directory, so each gets a second name in the directory of its own session.
import { copyFile, link, mkdir } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { basename, join, sep } from 'node:path'
import { wrap } from '../common/wrap.mjs'

/** @import { Context, ShellResult } from '../common/dsh.d.ts' */
/** @import { Bounds } from './confine.mjs' */
/** @import { Masker } from './secrets.mjs' */

/** A link also has what a job writes later. @param {string} dir @param {string} path */
async function share(dir, path) {
  const shared = join(dir, basename(path))
  await mkdir(dir, { recursive: true, mode: 0o700 })
  await link(path, shared).catch((error) => (error.code === 'EEXIST' ? undefined : copyFile(path, shared)))
  return shared
}

/**
 * @param {Bounds | undefined} bounds Its `moved` gets the new names.
 * @param {string} tool
 * @param {string[]} texts
 * @param {Partial<ShellResult> | undefined} value
 */
export async function shareSpillsOf(bounds, tool, texts, value) {
  if (!bounds?.spillDir) return
  const notices = tool === 'job_output' ? [...texts.join('\n').matchAll(/full output: (.+)\]/g)] : []
  const named = notices
    .flatMap(([, paths = '']) => paths.split(/, (?=\/)/))
    .filter((path) => path.startsWith(tmpdir() + sep))
  for (const path of [value?.stdout?.spillPath, value?.stderr?.spillPath, ...named]) {
    if (!path || bounds.moved?.some(([old]) => old === path)) continue
    const shared = await share(bounds.spillDir, path).catch(() => path) // DSH removes one that grows too large
    bounds.moved = [...(bounds.moved ?? []), [path, shared]]
  }
}

/**
 * Masks and shares the file for any other tool's result, such as a search's.
 * @param {Context} ctx
 * @param {{ maskerOf(id: string): Masker, boundsOf(id: string): Bounds | undefined }} guard
 */
export function guardSpills(ctx, { maskerOf, boundsOf }) {
  /** @type {{ saveText(spill: { owner: { sessionId: string }, content: string }): Promise<{ locator?: unknown }> } | undefined} */
  const store = ctx.get('spillStore')
  if (!store?.saveText) return
  wrap(store, 'saveText', (save) => async (spill) => {
    const { sessionId } = spill.owner
    const saved = await save({ ...spill, content: maskerOf(sessionId)(spill.content) })
    const dir = boundsOf(sessionId)?.spillDir
    const { locator } = saved
    return dir && typeof locator === 'string' && locator.startsWith(sep)
      ? { ...saved, locator: await share(dir, locator) }
      : saved
  })
}
