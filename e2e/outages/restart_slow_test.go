//go:build slow

package outages

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestARefusedQueueOutlastsItsDaemon(t *testing.T) {
	const newKey = "sk-another-0123456789abcdef"
	var paid atomic.Bool
	r := start(t, rig.Own(t), func(_ context.Context, request scripted.Request) scripted.Reply {
		if paid.Load() || request.Key == newKey {
			return scripted.Say("served")
		}
		return scripted.Fail(http.StatusPaymentRequired, "Insufficient Balance")
	})
	r.Configure("workers: 1\n")
	refuse := func() {
		paid.Store(false)
		r.Pipe("- {task: a}\n- {task: b}\n- {task: c, label: last}", "spawn", "--file", "-").Exits(0)
		r.Troupe("wait", "--all").Exits(3).Prints("Needs you (2)", "Failed (1)")
		for range 2 {
			r.Troupe("daemon", "stop").Exits(0)
			r.Troupe("wait", "--all").Exits(3).Prints("Needs you (2)", "refused: the provider's quota", "Failed (1)")
		}
		r.Troupe("daemon", "stop").Exits(0)
	}

	refuse()
	paid.Store(true)
	r.Troupe("wait", "--all").Exits(1).Prints("Failed (1)", "nothing to land (2)")
	r.Troupe("retry", "--failed").Exits(0)
	r.Troupe("wait", "--all").Exits(0)

	// With another key the queued runs are interrupted, and the same command brings them back.
	refuse()
	r = r.With("DEEPSEEK_API_KEY", newKey)
	r.Troupe("wait", "--all").Exits(3).Prints("interrupted", "troupe retry --failed")
	rig.Equal(t, "runs retried", strings.Count(r.Troupe("retry", "--failed").Exits(0).Stdout, "retried "), 3)
	r.Troupe("wait", "--all").Exits(0).Prints("nothing to land (3)")
}

func TestTheMorningCoversEveryProject(t *testing.T) {
	r := rig.Own(t)
	other, outside := r.Project(), r.In(r.Home)
	late := r.Actor()
	r.Spawn("--label", "early", r.Actor(scripted.Say("Done.")).Brief)
	other.Spawn("--label", "late", late.Brief)
	r.Troupe("wait", "--all", "--here").Exits(0).Prints("(1): early")
	r.Troupe("wait", "--all", "--timeout", "0").Exits(4).Prints("Live (1): late in project")

	waiting := outside.Background("wait", "--all")
	late.Next().Reply(scripted.GiveUp("No."))
	waiting.Wait().Exits(1).Prints("Failed (1)\n  late in project", "cd '"+other.Dir+"' && troupe retry ")
	other.Troupe("list").Prints("no active runs")
	outside.Troupe("retry", "--failed").Exits(0).Prints("nothing to retry", "not retried: the failures in "+other.Dir)
}
