package outages

import (
	"context"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// The gateways have no key, as a local server has none.
func TestEachFailureIsWaitedOutOrNamedInEachAdapter(t *testing.T) {
	r := rig.Own(t)
	setProviders(r, provider("messages", "anthropic-messages", r.ModelURL()), provider("chat", "openai-completions", r.ModelURL()))
	const perMinute = "Quota exceeded for quota metric 'Generate Content requests per minute'. Please check your plan and billing details."
	for _, name := range []string{"deepseek-official", "messages", "chat"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, model := r.Project(), name+"/m"
			r.T = t
			var replies []scripted.Reply
			for _, passing := range []scripted.Reply{
				retryAfter(scripted.Fail(503, "busy"), "0.1"),
				{KeepAlives: true},
				{StreamError: "Overloaded", StreamErrorType: "overloaded_error"},
				scripted.Fail(429, perMinute),
				{Status: 502, Body: "<html><h1>Bad Gateway</h1></html>"},
				{Text: "half", Drop: true},
			} {
				replies = append(replies, passing, scripted.Tool("glob", map[string]any{"pattern": string(rune('a' + len(replies)))}))
			}
			w := r.Actor(append(replies, scripted.Reply{Text: "done", NoUsage: true})...)
			outcome := r.Outcome(r.Spawn("--model", model, w.Brief))
			rig.Contains(t, outcome.Body(), "done")
			rig.Lacks(t, w.Last().Key, "troupe")
			rig.Equal(t, "the count is marked as an estimate", outcome.Usage.Estimated, true)
			r.Troupe("logs", outcome.RunID).Prints("retrying: HTTP 503: busy", "retrying: HTTP 429", "HTTP 502: Bad Gateway", "estimated")

			for cause, reply := range map[string]scripted.Reply{
				"asks for a wait of 2h0m0s":     retryAfter(scripted.Fail(503, "busy"), "7200"),
				"HTTP 413: Request Entity":      {Status: 413, Body: "<html>413 Request Entity Too Large</html>"},
				"content filter":                scripted.Fail(400, "Content Exists Risk"),
				"balance is used up":            scripted.Fail(400, "Your credit balance is too low to access the Anthropic API."),
				"[insufficient_quota]); top it": {Status: 429, Body: `{"error":{"message":"You exceeded your current quota","code":"insufficient_quota"}}`},
			} {
				w := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return reply })
				r.Troupe("run", "--model", model, w.Brief).Exits(1).Prints("error [model_error]", cause)
				for _, later := range w.Requests()[1:] { // a summary may follow
					rig.Equal(t, "it was sent again", string(later.Raw) == string(w.Requests()[0].Raw), false)
				}
			}
		})
	}
}
