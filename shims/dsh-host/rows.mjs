// Tells the daemon what this DSH is made of, and what of that did not load. Newer DSH only warns of such a row.
import { createHash } from 'node:crypto'
import { statSync } from 'node:fs'

/** @import { Context } from '../common/dsh.d.ts' */

/**
 * @typedef {object} Row
 * @property {{ id: string, name: string, config?: unknown }} options
 * @property {boolean} disabled Throws if its expression does.
 * @property {{ state: number, inject: object, ctx: Context, await(): Promise<unknown> }} [fiber]
 * @property {{ tree: { import(name: string): Promise<any> } }} parent
 */

const PENDING = 0

/** @param {Context} root @returns {Row[]} */
const rowsOf = (root) => [...root.get('loader').entries()]

/** @param {Context} root */
export async function inspectRows(root) {
  const failed = []
  const build = [process.execPath, process.argv[1]].map(fileIdentity)
  for (const row of rowsOf(root)) {
    const { id, name, config } = row.options
    try {
      if (row.disabled) continue
      build.push(JSON.stringify([id, name, config, fileIdentity(name)]))
      const missing = await missingServices(row)
      if (missing) failed.push({ id, name, waiting: true, cause: `it waits for ${missing.join(', ')}` })
    } catch (error) {
      failed.push({ id, name, waiting: false, cause: String(error) })
    }
  }
  return { failed, build: createHash('sha256').update(build.join('\n')).digest('hex') }
}

/** Throws what kept a row from loading. @param {Row} row */
async function missingServices({ fiber, parent, options }) {
  if (!fiber) {
    await parent.tree.import(options.name)
    throw new Error('it did not start')
  }
  await fiber.await()
  return fiber.state === PENDING ? Object.keys(fiber.inject).filter((service) => !fiber.ctx.get(service)) : undefined
}

/** Changes when the file is replaced or edited. @param {string | undefined} name A path, a file URL or neither. */
function fileIdentity(name = '') {
  try {
    const { size, mtimeMs, ino } = statSync(name.startsWith('file:') ? new URL(name) : name)
    // A file inside DSH's executable has no inode, and is as old as the process.
    return ino ? `${name} ${size} ${mtimeMs} ${ino}` : name
  } catch {
    return name
  }
}

/**
 * The module of one of DSH's own rows, which a shim cannot import from where it lives.
 * @param {Context} root
 * @param {string} name
 */
export const importRow = (root, name) =>
  rowsOf(root)
    .find(({ options }) => options.name === name)
    ?.parent.tree.import(name)
