//go:build slow

package compat

import (
	"testing"

	"troupe/e2e/rig"
)

func TestTheDemoNeedsNoKeyAndLeavesNothing(t *testing.T) {
	r := ownCache(rig.Own(t)).With("DEEPSEEK_API_KEY", "")
	r.Write(r.Home+"/.gitconfig", "[commit]\n\tgpgsign = true\n")
	r.Write(r.State("dsh/settings.yaml"), "agent-default-model: {provider: mine, model: dear}\n")
	before := snapshot(r, r.State(""))
	r.With("GIT_DIR", r.Path(".git")).Troupe("demo").Exits(0).Prints("The model is scripted",
		"sent back: the check `./check` exited with 1", "changed: README.md, lib/clip.sh, test/clip.sh", "landed ",
		"⟨slug⟩ finished", "⟨clip⟩ asks", "⟨clip⟩ finished", "reads: Give an example", "ok clip\n  ok shout\n  ok slug")
	rig.Equal(t, "the user's history", r.Git("log", "--format=%s"), "Start")
	rig.Equal(t, "the user's state", snapshot(r, r.State("")), before)
	leftNothing(r)
}

func TestTheEscalationDemoShowsEachTryWithItsCost(t *testing.T) {
	r := ownCache(rig.Own(t)).With("DEEPSEEK_API_KEY", "")
	shown := r.Troupe("demo", "escalate").Exits(0).Prints("try: tests by", "the worker gave up", "objected:", ": approved", "$0.0", "landed ")
	t.Log(shown.Stdout)
	leftNothing(r)
}
