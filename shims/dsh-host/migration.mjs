// DSH checks a session of an older version in a worker thread before it opens it. Its single executable starts such a
// thread from the files inside it only when given a path, and DSH gives a URL.
import { syncBuiltinESMExports } from 'node:module'
import { fileURLToPath } from 'node:url'
import threads from 'node:worker_threads'

export const name = 'troupe-migration'

export function apply() {
  threads.Worker = class extends threads.Worker {
    /**
     * @param {string | URL} entry
     * @param {threads.WorkerOptions} [options]
     */
    constructor(entry, options) {
      super(entry instanceof URL && entry.protocol === 'file:' ? fileURLToPath(entry) : entry, options)
    }
  }
  syncBuiltinESMExports()
}
