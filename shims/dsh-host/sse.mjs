/**
 * Rewrites a stream of server-sent events line by line. DSH's own parser checks the result.
 * @param {Response} response
 * @param {(data: string) => string} map Gives the lines that replace one of data. If it throws, the line stays.
 * @param {() => string} [end] Gives the lines that follow the last.
 */
export function mapData(response, map, end = () => '') {
  if (!response.body) return response
  /** @param {string} line */
  function mapLine(line) {
    try {
      return line.startsWith('data:') ? map(line.slice('data:'.length).trim()) : `${line}\n`
    } catch {
      return `${line}\n`
    }
  }
  const decoder = new TextDecoder()
  const encoder = new TextEncoder()
  let partial = ''
  const rewrite = new TransformStream({
    transform(bytes, output) {
      const lines = decoder.decode(bytes, { stream: true }).split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop() ?? ''
      output.enqueue(encoder.encode(lines.map(mapLine).join('')))
    },
    flush: (output) => output.enqueue(encoder.encode((partial && mapLine(partial)) + end())),
  })
  return new Response(response.body.pipeThrough(rewrite), response)
}
