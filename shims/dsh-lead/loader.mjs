// Written by `troupe install dsh`. It loads auto-team from the troupe program, so an upgrade needs no reinstall.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'

const installedFrom = 'TROUPE_PROGRAM'

export const name = 'auto-team'

/** @param {unknown} root @param {unknown} [settings] */
export async function apply(root, settings) {
  const binary = existsSync(installedFrom) ? installedFrom : 'troupe'
  const config = JSON.stringify(settings ?? {})
  let invalid
  try {
    const { stdout } = await promisify(execFile)(binary, ['shim', 'dsh', config], { timeout: 20_000, cwd: '/' })
    const { entry, ...setup } = JSON.parse(stdout)
    invalid = setup.invalid
    if (!invalid) await (await import(pathToFileURL(entry).href)).activate(root, { ...setup, binary, config })
  } catch (error) {
    const { stderr, message } = /** @type {Error & { stderr?: string }} */ (error)
    const cause = String(stderr || message).split('\n')[0]
    console.error(
      `auto-team is off, because troupe is not available (${cause}). Repair it, and run \`troupe install dsh\``,
    )
  }
  if (invalid) throw new Error(invalid)
}
