// To load a native addon, DSH's single executable first copies out, or compares, all of the addon's npm scope. For its own
// file lock that is 80 MB of DSH, which then stay in the host's memory. That addon needs no other file.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

export const name = 'troupe-addons'

const SELF_CONTAINED = /^\/snapshot\/.*\/@deepseek-ai\/(node-addon-system[^/]*\/.+)$/

/** Read as the plugin loads, since the daemon's greeting takes it out of the environment. */
const dir = process.env.PKG_NATIVE_CACHE_PATH

export function apply() {
  const dlopen = process.dlopen
  process.dlopen = (module, file, ...flags) => {
    const name = SELF_CONTAINED.exec(file)?.[1]
    if (!dir || !name) return dlopen(module, file, ...flags)
    const copy = join(dir, name)
    mkdirSync(dirname(copy), { recursive: true })
    writeFileSync(copy, readFileSync(file))
    return dlopen(module, copy, ...flags)
  }
}
