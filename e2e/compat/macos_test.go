package compat

import (
	"fmt"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/dsh"
	"troupe/internal/scripted"
)

func TestASeatbeltProfileGrantsTheWorkersPlacesAndNoMore(t *testing.T) {
	r := rig.Shared(t)
	plugin, err := filepath.Abs("testdata/seatbelt/plugin.mjs")
	rig.Must(t, err)
	patch := r.Write("seatbelt.yml", fmt.Sprintf("- insert: [{id: seatbelt, name: %q}]\n", plugin))
	const dir = `a "quoted\ dir")) (allow default`
	r.Write(dir+"/keep", "")
	w := r.Actor(scripted.Bash(`mkdir -p "$GOCACHE" && touch made && rm "$(mktemp)" "$(mktemp -p "$GOCACHE")" && echo written; touch ../outside
grep -qa sandbox-exec /proc/$PPID/cmdline && echo by-seatbelt`), scripted.Say("done"))
	r.In(dir).With(dsh.PatchVariable, patch).Troupe("run", w.Brief).Exits(0)
	rig.Contains(t, w.Last().LastResult(), "written", "by-seatbelt")
	rig.Equal(t, "written outside", r.Exists("outside"), false)
}
