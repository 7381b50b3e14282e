//go:build slow

package faults

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAMegabyteBriefAndATenMegabyteResultWork(t *testing.T) {
	r := rig.Shared(t)
	result := strings.Repeat("0123456789", 1<<20)
	w := r.Actor(scripted.Say(result))
	brief := w.Brief + strings.Repeat("b", 1<<20)
	out := r.Pipe(brief, "run", "-").Exits(0).Stdout
	rig.Equal(t, "both arrived", w.Requests()[0].Has(brief) && strings.HasPrefix(out, result+"\n"), true)
}
