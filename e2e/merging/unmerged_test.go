package merging

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

const multiply = `echo 'echo $(($1 * $2))' >add.sh; echo 'test "$(sh add.sh 1 2)" = 2' >tests/small.sh`

func TestHeldWorkIsNamedAndCanBeDropped(t *testing.T) {
	r := rig.Shared(t)
	adder(r)
	w := r.Actor(scripted.Bash("echo >first"), scripted.Say("Done."))
	tether, once := r.Tether(), tally(r)
	r.Spawn("--label", "w", "--check", "test -s "+once+" || { echo >"+once+"; "+tether.Command+"; }", w.Brief)
	tether.Started()
	send := r.Background("send", "w", "Multiply too.")
	send.Out.Await("pending")
	tether.Release()
	for _, reply := range []scripted.Reply{scripted.Bash(multiply), scripted.Say("Done."), scripted.Say("It is needed.")} {
		w.Next().Reply(reply)
	}
	outcome := r.Troupe("wait", "w").Exits(3).Prints("merged earlier: first (", "changed since, and not merged: add.sh, tests/small.sh")
	rig.Lacks(t, outcome.Stdout, "changed:", "\nmerged:")

	r.Troupe("list").Prints("held=true")
	r.Troupe("land").Exits(0).Prints("landed", "held: w is held")
	r.Troupe("land").Exits(0).Prints("the only work is held", "--accept")
	r.Troupe("drop", "w").Exits(0).Prints("kept: refs/troupe/dropped/w-")
	r.Troupe("list").Prints("no active runs")
}

func TestLeftoversStayOutAndOneCommandRemovesThem(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".gitignore", "*.log\nbuild/\nCargo.lock\n.venv\n")
	r.Write("svc/.troupe.yaml", "Check: make\r\n")
	sh(r, "touch build.gradle Cargo.toml; git add -A; git commit -qm Project")
	const built = "mkdir -p build/libs .venv/bin .pytest_cache; echo '*' >.pytest_cache/.gitignore; touch build/libs/x.jar .venv/bin/x Cargo.lock"
	rig.Contains(t, merged(r, "built", built+"; echo >svc/a").Text(), `the check in "svc/.troupe.yaml" was not run`)
	messy := merged(r, "messy", `mkdir -p libs/x-1.dist-info testdata; touch libs/x.py libs/x-1.dist-info/RECORD nohup.out a.orig a.rej .a.swp a~ test.log
		printf '\177ELF\2\1\1\0\0\0\0\0\0\0\0\0\4\0' >core.7; echo source >core.c; echo data >testdata/a.orig`)
	rig.Contains(t, messy.Text(), "left out: libs/ (", "left out: .a.swp, a.orig, a.rej, a~, core.7, nohup.out (")
	rig.Equal(t, "what merged", messy.Changed.String(), "core.c, testdata/a.orig")
	rig.Lacks(t, messy.Text(), "svc")

	r.Troupe("gc", "--force").Exits(0).Prints("has not landed")
	r.Troupe("land").Exits(0)
	rig.Lacks(t, r.Troupe("gc").Prints("kept messy", "troupe gc --force").Stdout, "built")
	r.Troupe("gc", "--force", "built").Prints("kept messy")
	r.Troupe("gc", "--force", "messy").Prints("removed messy")
}
