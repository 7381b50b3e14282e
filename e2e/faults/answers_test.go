package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func costing(reply scripted.Reply) scripted.Reply {
	reply.Usage = scripted.Usage{Input: 100, Cached: 20, Output: 3}
	return reply
}

func costOf(requests int64) run.Usage {
	return run.Usage{Input: 100 * requests, Cached: 20 * requests, Output: 3 * requests}
}

func TestAnAnswerThatDSHRejectsIsCountedAndRetriedOrNamed(t *testing.T) {
	r := rig.Shared(t)
	badCall := costing(scripted.Reply{Calls: []scripted.Call{{Name: "bash", RawArgs: `{"command": "tr`}}})
	paused := costing(scripted.Reply{Text: "so far", StopReason: "pause_turn"})
	w := r.Actor(badCall, paused, badCall, costing(scripted.Bash("true")), badCall, costing(scripted.Reply{Text: "done", NullCount: true}))
	outcome := r.Outcome(r.Spawn(w.Brief))
	rig.Equal(t, "the result", outcome.Result, "done")
	rig.Equal(t, "the usage", outcome.Usage, costOf(6))
	r.Troupe("logs", outcome.RunID).Prints("invalid JSON")

	for cause, c := range map[string]struct {
		reply    scripted.Reply
		requests int64
	}{
		"kept being unreadable":       {badCall, 4},
		"the model refused to answer": {costing(scripted.Reply{Text: "I will not", StopReason: "refusal"}), 1},
	} {
		w := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return c.reply })
		outcome := rig.Decode[run.Envelope](r.Troupe("run", "--json", w.Brief).Exits(1).Prints(`"model_error"`, cause))
		rig.Equal(t, "the usage", outcome.Usage, costOf(c.requests))
	}
}

func TestAGatewayThatServesOnlyChatCompletionsWorks(t *testing.T) {
	r := rig.Own(t)
	model, err := url.Parse(r.ModelURL())
	rig.Must(t, err)
	var mu sync.Mutex
	var paths []string
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		paths = append(paths, request.URL.Path)
		mu.Unlock()
		switch path := request.URL.Path; {
		case strings.HasPrefix(path, "/v1/") && request.Header.Get("Authorization") != "Bearer "+rig.Key:
			http.Error(w, "no token", http.StatusUnauthorized)
		case path == "/open/chat/completions" || path == "/v1/chat/completions":
			// The proxy must not read the body once it has begun to answer.
			body, _ := io.ReadAll(request.Body)
			request.Body = io.NopCloser(strings.NewReader(string(body)))
			httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, request)
		default:
			http.NotFound(w, request)
		}
	}))
	defer gateway.Close()
	asked := func() string {
		mu.Lock()
		defer mu.Unlock()
		all := strings.Join(paths, " ")
		paths = nil
		return all
	}

	twoCalls := scripted.Reply{Text: "first", Calls: append(scripted.Bash("echo één").Calls, scripted.Bash("echo two").Calls...)}
	w := r.Actor(costing(twoCalls), costing(scripted.Say("döne")), scripted.Reply{Text: "half", CutOff: true})
	open := r.With("DEEPSEEK_BASE_URL", gateway.URL+"/open/")
	outcome := open.Outcome(open.Spawn("--model", "deepseek-official/any-name:max", w.Brief))
	rig.Equal(t, "the result", outcome.Result, "döne")
	rig.Equal(t, "the usage", outcome.Usage, costOf(2))
	last := w.Last()
	rig.Equal(t, "the request", fmt.Sprintln(last.Model, last.Effort, last.Key, len(last.Tools)), fmt.Sprintln("any-name max", rig.Key, 10))
	rig.Contains(t, last.System, "one brief from a director")
	rig.Contains(t, last.Since(), "één", "two")
	rig.Equal(t, "the paths", asked(), "/open/v1/messages /open/chat/completions /open/chat/completions")
	open.Troupe("run", w.Brief).Exits(1).Prints("cut off")
	asked()

	r.With("DEEPSEEK_BASE_URL", gateway.URL+"/neither").Troupe("run", "x").Exits(1).Prints("HTTP 404", "Anthropic Messages", "/chat/completions")
	rig.Equal(t, "the paths", asked(), "/neither/v1/messages /neither/chat/completions")

	r.Write(r.State("dsh/cordis.patch.yml"), "- id: llm-deepseek\n  config: {baseURL: "+gateway.URL+"/v1}\n")
	r.Troupe("run", r.Actor(scripted.Say("by the settings")).Brief).Exits(0).Prints("by the settings")
	rig.Equal(t, "the paths", asked(), "/v1/messages /v1/chat/completions")
}

// Tests do not reach DeepSeek, so this asks the plugin where a request would go.
func TestDeepSeeksBasesForChatCompletionsLeadToItsMessages(t *testing.T) {
	r := rig.Shared(t)
	wire, err := filepath.Abs("../../shims/dsh-host/wire.mjs")
	rig.Must(t, err)
	const script = `const [, wire, ...urls] = process.argv; console.log(urls.map((await import(wire)).messagesURL).join(' '))`
	const own, other = "https://api.deepseek.com/anthropic/v1/messages", "https://api.deepseek.com.example/v1/messages"
	mapped := r.Start(r.Command(rig.Runtime.Node, "--input-type=module", "-e", script, wire,
		"https://api.deepseek.com/v1/messages", "https://api.deepseek.com/beta/v1/messages", own, other)).Wait().Exits(0).Stdout
	rig.Equal(t, "the URLs", mapped, fmt.Sprintln(own, own, own, other))
}

func TestAGatewaysKeyIsNotSentToDeepSeekForAWebSearch(t *testing.T) {
	r := rig.Shared(t)
	wire, err := filepath.Abs("../../shims/dsh-host/wire.mjs")
	rig.Must(t, err)
	const script = `const [, wire, gateway, own] = process.argv
		globalThis.fetch = async (url) => (console.log(url), new Response('', { status: 500 }))
		const ctx = { get: (name) => (name === 'loader' ? { entries: () => [] } : undefined) }
		;(await import(wire)).watchMessages(ctx).set('s', {})
		await fetch(gateway, { headers: { 'x-api-key': 'gateway', 'x-deepseek-harness-session-id': 's' } })
		for (const key of ['gateway', 'another']) await fetch(own, { headers: { 'x-api-key': key } })`
	const gateway, own = "https://gateway.example/v1/messages", "https://api.deepseek.com/anthropic/v1/messages"
	asked := r.Start(r.Command(rig.Runtime.Node, "--input-type=module", "-e", script, wire, gateway, own)).Wait().Exits(0).Stdout
	rig.Equal(t, "the URLs", asked, gateway+"\n"+gateway+"\n"+own+"\n")
}

func TestAnAccountsFailuresNameTheirRemedies(t *testing.T) {
	r := rig.Own(t)
	r.Write(r.State("dsh/cordis.patch.yml"), fmt.Sprintf(
		"- id: deepseek-account\n  config: {platformOrigin: %[1]q, inferenceOrigin: %[1]q, allowLoopbackHttp: true}\n", r.ModelURL()))
	rig.Must(t, os.Chmod(r.Write(r.State("dsh/.credentials.yaml"), fmt.Sprintf(`version: 1
records:
  deepseek-account-platform/default: {kind: grant, payload: {version: 1, token: a-token-of-the-scripted-account, issuer: %q}}
`, r.ModelURL())), 0o600))
	w := r.Actor(scripted.Fail(402, "Insufficient Balance"), scripted.Fail(401, "expired"))
	// DSH forgets a sign-in that was refused.
	for _, remedy := range []string{"top it up", "sign in again with `dsh web`", "DSH has no DeepSeek sign-in"} {
		r.Troupe("run", "--model", "deepseek-account/deepseek-flash", w.Brief).Exits(1).Prints("error [model_error]", remedy)
	}
}
