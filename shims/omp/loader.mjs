// Written by `troupe install omp`. It loads the extension from the troupe program, so an upgrade needs no reinstall.
import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { promisify } from 'node:util'
// @ts-expect-error oh-my-pi provides it
import * as tui from '@oh-my-pi/pi-tui'

const installedFrom = 'TROUPE_PROGRAM'

async function load() {
  const binary = existsSync(installedFrom) ? installedFrom : 'troupe'
  const { stdout } = await promisify(execFile)(binary, ['shim', 'omp'], { timeout: 20_000, env: { ...process.env } })
  const { entry, ...setup } = JSON.parse(stdout)
  const { activate } = await import(entry)
  return (/** @type {unknown} */ pi) => activate(pi, { ...setup, binary }, tui)
}

// oh-my-pi calls the export again for each of its sub-agents.
/** @type {ReturnType<typeof load> | undefined} */
let loading
let warned = false

/** @param {import('./omp.d.ts').Api} pi */
export default async function (pi) {
  try {
    loading ??= load()
    ;(await loading)(pi)
  } catch (error) {
    const { stderr, message } = /** @type {Error & { stderr?: string }} */ (error)
    const cause = String(stderr || message).split('\n')[0]
    const warning = `troupe is not available (${cause}). Repair it and run \`troupe install omp\`, or delete ${import.meta.dirname}`
    pi.on('session_start', (_, ctx) => {
      if (warned) return
      warned = true
      if (ctx.hasUI) ctx.ui.notify(warning, 'warning')
      else console.error(warning)
    })
  }
}
