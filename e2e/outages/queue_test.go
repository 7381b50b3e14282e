package outages

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheQueueOutlastsAnOutageAnEmptyBalanceAndARefusedKey(t *testing.T) {
	r := rig.Own(t)
	const newKey = "sk-another-0123456789abcdef"
	var status atomic.Int32
	model := forward(r)
	r = r.With("DEEPSEEK_BASE_URL", serve(t, func(w http.ResponseWriter, request *http.Request) {
		if code := int(status.Load()); code != 0 && request.Header.Get("X-Api-Key") != newKey {
			w.WriteHeader(code)
			_, _ = io.WriteString(w, scripted.Fail(code, http.StatusText(code)).Body)
			return
		}
		model(w, request)
	}).URL)
	r.Configure("workers: 1\n")

	// meet has the provider answer with code from a live run's second request on, with another run queued.
	meet := func(code int, label string) (live, queued *rig.Actor) {
		live, queued = r.Actor(), r.Actor(scripted.Say("served at last, by "+newKey))
		r.Spawn("--label", label, live.Brief)
		r.Spawn("--label", label+"-queued", queued.Brief)
		turn := live.Next()
		status.Store(int32(code))
		turn.Reply(scripted.Tool("glob", map[string]any{"pattern": "*"}))
		return live, queued
	}

	live, _ := meet(503, "outage")
	awaitLog(r, "outage", "paused: deepseek-official is failing (HTTP 503")
	r.Troupe("list").Prints("queued", "while deepseek-official is failing")
	r.Troupe("status").Prints("Live (2): outage, outage-queued\n  outage, outage-queued: paused until deepseek-official is back: HTTP 503")
	status.Store(0)
	live.Next().Reply(scripted.Say("unharmed"))
	r.Troupe("wait", "outage").Exits(0)
	r.Troupe("wait", "outage-queued").Exits(0)

	meet(402, "balance")
	r.Troupe("wait").Exits(1).Prints("balance is used up")
	r.Troupe("wait").Exits(1).Warns("balance-queued waits in the queue", "HTTP 402", "top-up")
	r.Troupe("list").Prints("queued", "refused: the provider's quota or balance is used up")
	status.Store(0)
	r.Troupe("wait").Exits(0).Prints("served at last")

	_, queued := meet(401, "key")
	r.Troupe("wait", "key").Exits(1).Prints("refused the API key")
	r.Troupe("wait", "--all").Exits(3).Prints("Needs you (1)\n  key-queued: refused: ", "troupe retry --failed")
	// Neither another director's key is taken, nor one for another address.
	cured := r.With("DEEPSEEK_API_KEY", newKey)
	cured.Project().Troupe("run", r.Actor(scripted.Say("elsewhere")).Brief).Exits(0)
	cured.With("DEEPSEEK_BASE_URL", r.ModelURL()).Troupe("run", r.Actor(scripted.Say("direct")).Brief).Exits(0)
	r.Troupe("wait", "key-queued").Exits(1).Warns("waits in the queue", "working key")
	cured.Troupe("run", r.Actor(scripted.Say("cured")).Brief).Exits(0)
	r.Troupe("wait", "key-queued").Exits(0).Prints("served at last, by [redacted]")
	rig.Equal(t, "the queued run's key", queued.Last().Key, newKey)
	rig.Equal(t, "runs that failed", strings.Count(r.Troupe("list", "--all", "--json").Stdout, `"state":"error"`), 2)
}
