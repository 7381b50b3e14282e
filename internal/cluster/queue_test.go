package cluster

import (
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestJobsThatJetStreamRefusesForALeaseFailWithTheRemedy(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, short)
	config := must(h.stream()).CachedInfo().Config
	full := config
	full.MaxBytes, full.Discard = 1, jetstream.DiscardNew
	must(h.conn.js.UpdateStream(t.Context(), full))
	for _, j := range []*Job{h.Offer(Needs{}, "w", false), h.Offer(Needs{Check: true}, "c", false)} {
		next(t, j.Ready())
		if _, _, err := j.Result(); err == nil || !strings.Contains(err.Error(), "has free disk") {
			t.Fatalf("the job ended with %v", err)
		}
	}
	must(h.conn.js.UpdateStream(t.Context(), config))
	startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	works(t, h, "a")
}
