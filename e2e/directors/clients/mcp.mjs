// The official TypeScript SDK's client on `troupe mcp`, driven by JSON lines: {id, name, args} or {cancel: id, reason?}.
import { createInterface } from 'node:readline'
import { pathToFileURL } from 'node:url'
import { Client } from '@modelcontextprotocol/sdk/client/index.js'
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js'
import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js'

const [root, command, ...args] = process.argv.slice(2)
const say = (event) => console.log(JSON.stringify(event))
const client = new Client({ name: 'test', version: '1' }, { capabilities: root ? { roots: {} } : {} })
if (root) client.setRequestHandler(ListRootsRequestSchema, () => ({ roots: [{ uri: pathToFileURL(root).href }] }))
await client.connect(new StdioClientTransport({ command, args, env: process.env }))
say({ type: 'ready', instructions: client.getInstructions(), ...(await client.listTools()) })

const aborts = new Map()
for await (const line of createInterface({ input: process.stdin })) {
  const { id, name, args, cancel, reason } = JSON.parse(line)
  if (cancel) {
    aborts.get(cancel).abort(reason)
    continue
  }
  aborts.set(id, new AbortController())
  const onprogress = ({ message }) => say({ type: 'progress', id, text: message })
  client.callTool({ name, arguments: args }, undefined, { signal: aborts.get(id).signal, onprogress, timeout: 120_000 }).then(
    ({ content, isError }) => say({ type: 'response', id, text: content[0].text, isError }),
    (error) => say({ type: 'response', id, error: error.message }),
  )
}
await client.close()
