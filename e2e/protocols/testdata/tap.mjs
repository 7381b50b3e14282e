// Runs DSH, and logs the messages on fd 3 in a file for each sender. Each request is logged with its reply, and pings not at all.
import { spawn } from 'node:child_process'
import { appendFileSync } from 'node:fs'
import { Socket } from 'node:net'
import { createInterface } from 'node:readline'

const [dir, program, ...args] = process.argv.slice(2)
const dsh = spawn(program, args, { stdio: [0, 1, 2, 'pipe', 4] })
dsh.on('exit', (code) => process.exit(code ?? 1))
const pipes = { daemon: new Socket({ fd: 3 }), host: dsh.stdio[3] }
const requests = new Map()

for (const [from, to] of [
  ['daemon', 'host'],
  ['host', 'daemon'],
]) {
  const log = (sender, message) => appendFileSync(`${dir}/${sender}.jsonl`, `${JSON.stringify(message)}\n`)
  pipes[from].on('error', () => {}).pipe(pipes[to])
  createInterface({ input: pipes[from] }).on('line', (line) => {
    const { id, ...message } = JSON.parse(line)
    if (id === undefined) log(from, message)
    else if (message.method) requests.set(from + id, message)
    else if (requests.get(to + id).method !== 'ping') log(to, { ...requests.get(to + id), ...message })
  })
}
