package shims

import (
	"os/exec"
	"testing"
)

// searches has a fetch that only prints, so no request leaves.
const searches = `
import { watchMessages } from './dsh-host/wire.mjs'
const env = new Map()
const ctx = { get: (name) => (name === 'loader' ? { entries: () => [] } : env) }
globalThis.fetch = async (url) => (console.log(url), new Response('{"type":"error"}', { status: 500 }))
watchMessages(ctx).set('s', {})
const search = () => fetch('https://api.deepseek.com/anthropic/v1/messages', { headers: { 'x-api-key': 'k' } }).catch(() => console.log('refused'))
await search()
env.set('DEEPSEEK_BASE_URL', { value: 'http://gateway' })
await search()
await fetch('http://gateway/v1/messages', { body: '{}', headers: { 'x-api-key': 'k', 'x-deepseek-harness-session-id': 's' } })
await search()
`

func TestASearchSendsNoGatewaysKeyToDeepSeek(t *testing.T) {
	const want = "https://api.deepseek.com/anthropic/v1/messages\nrefused\nhttp://gateway/v1/messages\nhttp://gateway/v1/messages\n"
	if got, err := exec.Command("node", "--input-type=module", "-e", searches).CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("the requests went to:\n%s%v", got, err)
	}
}
