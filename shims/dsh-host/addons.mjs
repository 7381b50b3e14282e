// To load a native addon, DSH's single executable first copies out, or compares, all of the addon's npm scope. For its own
// file lock that is 80 MB of DSH, which then stay in the host's memory. That addon needs no other file.
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'

export const name = 'troupe-addons'

const SELF_CONTAINED = /^\/snapshot\/.*\/@deepseek-ai\/node-addon-system-/

export function apply() {
  const dlopen = process.dlopen.bind(process)
  process.dlopen = (module, file, ...flags) => {
    if (!SELF_CONTAINED.test(file)) return dlopen(module, file, ...flags)
    // A host's temp directory is its own, and no worker can write there.
    const copy = join(mkdtempSync(join(tmpdir(), 'addon-')), basename(file))
    writeFileSync(copy, readFileSync(file))
    return dlopen(module, copy, ...flags)
  }
}
