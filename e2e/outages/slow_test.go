//go:build slow

package outages

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// start serves one script for every request, pings included.
func start(t *testing.T, r *rig.Rig, script scripted.Script) *rig.Rig {
	model, err := scripted.Start(script)
	rig.Must(t, err)
	t.Cleanup(model.Close)
	return r.With("DEEPSEEK_BASE_URL", model.URL())
}

func TestSixtyFourRunsOutlastAnOutageLongerThanTheirTimeLimit(t *testing.T) {
	var failing atomic.Bool
	var failures atomic.Int32
	failing.Store(true)
	r := start(t, rig.Own(t), func(context.Context, scripted.Request) scripted.Reply {
		if !failing.Load() {
			return scripted.Say("served")
		}
		if failures.Add(1) == 1 {
			time.AfterFunc(45*time.Second, func() { failing.Store(false) })
		}
		return scripted.Fail(503, "busy")
	})
	var ids []string
	for range 64 {
		ids = append(ids, r.Spawn("--timeout", "30s", "work"))
	}
	for _, id := range ids {
		rig.Equal(t, "the outcome", r.Outcome(id).Body(), "served")
	}
	t.Logf("%d failed requests", failures.Load())
	rig.Equal(t, "only a probe was sent", failures.Load() < 32, true)
}

func TestAPoisonedConversationEndsAndFreesTheOnlySlot(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"pinned", "gateway", "oldest"} {
		t.Run(name, func(t *testing.T) {
			var tries atomic.Int32
			r := start(t, rig.Own(t), func(_ context.Context, request scripted.Request) scripted.Reply {
				if request.Has("poison") {
					tries.Add(1)
					return scripted.Fail(500, "cannot")
				}
				return scripted.Say("served")
			})
			settings := "workers: 1\n"
			switch name {
			case "gateway":
				setProviders(r, provider(name, "openai-completions", r.Env["DEEPSEEK_BASE_URL"]))
				settings += "model: gateway/m\n"
			case "oldest":
				r = r.OldestDSH()
			}
			r.Configure(settings)
			poisoned, next := r.Spawn("poison"), r.Spawn("work")
			r.Troupe("wait", poisoned).Exits(1).Prints("HTTP 500: cannot", "the cause is in this conversation")
			r.Troupe("wait", next).Exits(0)
			rig.Equal(t, "tries", tries.Load(), 10)
		})
	}
}

func TestOnlyAnAddressThatHasWorkedIsWaitedFor(t *testing.T) {
	r := rig.Own(t)
	gateway := serve(t, forward(r))
	website := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>Welcome</html>") })
	// It keeps its port, and hangs up on everyone.
	var away atomic.Bool
	away.Store(true)
	flaky := serve(t, func(w http.ResponseWriter, request *http.Request) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		gateway.Config.Handler.ServeHTTP(w, request)
	})
	setProviders(r, provider("flaky", "openai-completions", flaky.URL), provider("website", "openai-completions", website.URL))
	r.Troupe("run", "--model", "flaky/m", "x").Exits(1).Prints("could not be reached", "other side closed", "URL")
	r.Troupe("run", "--model", "website/m", "x").Exits(1).Prints("URL")
	r.With("DEEPSEEK_BASE_URL", website.URL).Troupe("run", "x").Exits(1).Prints("URL")

	away.Store(false)
	w := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("served") })
	r.Troupe("run", "--model", "flaky/m", w.Brief).Exits(0)
	r.Troupe("daemon", "stop").Exits(0)
	away.Store(true)
	r.Configure("outage: 5s\n")
	r.Troupe("run", "--label", "late", "--model", "flaky/m", w.Brief).Exits(1).Prints("could not be reached", "waited for 5s", "`outage`")
	away.Store(false)
	r.Troupe("run", "--resume", "late", "--model", "flaky/m", "go on").Exits(0).Prints("served")
}

func TestAProxyIsUsedExceptForLoopback(t *testing.T) {
	const name = "provider.invalid" // nothing but the proxy can reach it
	own := rig.Own(t)
	secure := httptest.NewTLSServer(forward(own))
	t.Cleanup(secure.Close)
	proxy := serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodConnect || request.Host != name+":443" {
			t.Errorf("the proxy was asked for %s %s", request.Method, request.Host)
			return
		}
		server, err := net.Dial("tcp", secure.Listener.Addr().String())
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = server.Close() }()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer func() { _ = client.Close() }()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	})
	// The test server's certificate is its own.
	own = own.With("HTTPS_PROXY", proxy.URL, "HTTP_PROXY", proxy.URL, "NODE_TLS_REJECT_UNAUTHORIZED", "0")
	for _, r := range []*rig.Rig{own, own.OldestDSH()} {
		r.With("DEEPSEEK_BASE_URL", "https://"+name).Troupe("run", r.Actor(scripted.Say("by proxy")).Brief).Exits(0).Prints("by proxy")
		w := r.Actor(retryAfter(scripted.Fail(503, "busy"), "1"), scripted.Reply{KeepAlives: true}, scripted.Say("direct"))
		r.Troupe("run", w.Brief).Exits(0).Prints("direct")
	}
}

func TestLimitsHoldAcrossACrashAndWithoutUsage(t *testing.T) {
	r := rig.Own(t)
	r.Configure("budget: {run: 5000}\n")
	silent := r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
		reply := scripted.Bash("echo " + strings.Repeat("x", request.Step()))
		reply.NoUsage = true
		return reply
	})
	r.Troupe("run", silent.Brief).Exits(1).Prints("budget_exceeded")
	r.Troupe("usage").Prints("~", "estimate")
	r.Troupe("list", "--all").Prints("estimated=true")

	// No daemon lasts for the whole limit.
	w := r.Actor()
	id := r.Spawn("--timeout", "8s", w.Brief)
	for range 4 {
		if strings.Contains(r.Troupe("wait", "--timeout", "5s", id).Stdout, "error [timeout]") {
			return
		}
		r.Troupe("daemon", "stop").Exits(0)
	}
	t.Error("the time limit started again")
}

func TestARequestThatIsTooLargeIsCompactedAndItsSummaryWaitsOutAnOutage(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor(
		scripted.Bash("seq 3000"), scripted.Bash("seq 2 3000"), scripted.Reply{Status: 413, Body: "too large"},
		scripted.Fail(503, "busy"), scripted.Reply{Text: "half a summ", Drop: true}, scripted.Say("the summary"), scripted.Say("done"))
	id := r.Spawn(w.Brief)
	rig.Equal(t, "the outcome", r.Outcome(id).Body(), "done")
	r.Troupe("logs", id).Prints("HTTP 503", "compacted the context")
	rig.Contains(t, string(w.Last().Raw), "the summary")
	rig.Lacks(t, string(w.Last().Raw), "half a summ")
}

func TestTheLogHasEachResultOnceAfterACompaction(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(
		scripted.Bash("echo fir''st; seq 3000"), scripted.Bash("seq 2 3000"), scripted.Reply{Status: 413, Body: "too large"},
		scripted.Say("the summary"), scripted.Say("done"))
	id := r.Spawn(w.Brief)
	r.Troupe("wait", id).Exits(0)
	rig.Equal(t, "copies of the result", strings.Count(r.Troupe("logs", id).Prints("compacted the context").Stdout, "| first"), 1)
}

func TestASecondRetryStillGoesOn(t *testing.T) {
	r := rig.Shared(t)
	rejected := scripted.Fail(400, "no")
	w := r.Actor(rejected, rejected, scripted.Say("done"))
	r.Troupe("run", "--label", "w", w.Brief).Exits(1)
	for _, status := range []int{1, 0} {
		r.Troupe("retry", "w").Prints("w goes on")
		r.Troupe("wait", "w").Exits(status)
	}
	rig.Equal(t, "copies of the brief", w.Last().Count(w.Brief), 1)
}
