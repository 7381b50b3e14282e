package workers

import (
	"fmt"
	"slices"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/scripted"
)

func TestTheMorningSumsUpTheNight(t *testing.T) {
	r := rig.Shared(t)
	r.Troupe("wait", "--all", "--here").Exits(1).Warns("no active runs")
	good, asks := r.Actor(scripted.Write("good", "1"), scripted.Say("Done.")), r.Actor(rig.Ask("Which \x1b[2Jone?"))
	bad := r.Actor()
	r.Pipe(fmt.Sprintf("- {label: good, task: %q, worktree: true}\n- {label: asks, task: %q}\n- {label: later, task: x, after: bad}\n- {label: bad, task: %q}",
		good.Brief, asks.Brief, bad.Brief), "spawn", "--file", "-").Exits(0)
	r.Troupe("wait", "--all", "--here", "--timeout", "0").Exits(4).Prints("Live (")
	bad.Next().Reply(scripted.Tool("give_up", map[string]any{"reason": "No database."}))
	r.Troupe("wait", "--all", "--here").Exits(3).Prints("Needs you (1)\n  asks: asks: Which \ufffd[2Jone?\n    troupe answer ",
		"Failed (2)\n  bad: error [gave_up]", "No database.", "\n    troupe retry ", "\n  later: error [dependency_failed]",
		"Waits to land (1)\n  good: on troupe/main-", "\n    troupe land ")

	// The command for a run that was brought down is that of its cause.
	failed := rig.Decode[api.WaitedAll](r.Troupe("wait", "--all", "--here", "--json")).Failed
	rig.Equal(t, "the command for later", failed[1].Command, failed[0].Command)

	// Other tests have runs in this home.
	names := func(items []api.Item) (names []string) {
		for _, item := range slices.DeleteFunc(items, func(item api.Item) bool { return item.Project != r.Dir }) {
			names = append(names, item.Name)
		}
		return names
	}
	status := func() string {
		s := rig.Decode[api.Report](r.In(r.Home).Troupe("status", "--json").Exits(0))
		return fmt.Sprint(names(s.NeedsYou), names(s.Failed), names(s.ToLand), names(s.Landed), names(s.Done), s.Today > 0)
	}
	rig.Equal(t, "the status", status(), "[asks] [bad later] [good] [] [] true")
	r.In(r.Home).Troupe("status", "--all").Exits(0).Prints("cd '"+r.Dir+"' && troupe answer ", "Tokens: ")
	r.Troupe("land").Exits(0)
	rig.Lacks(t, r.Troupe("list").Prints("label=bad", "error=gave_up").Stdout, "label=good")

	r.Troupe("answer", "asks", "The first.").Exits(0)
	asks.Next().Reply(scripted.Say("Chosen."))
	r.Troupe("wait", "--all", "--here").Exits(1).Prints("Failed (2)", "Landed (1): good", "Done, with nothing to land (1): asks")
	r.Troupe("list").Prints("no active runs")
	rig.Equal(t, "the status once all is read", status(), "[] [bad later] [] [good] [asks] true")

	r.Spawn("--label", "bad", r.Actor(scripted.Say("Afresh.")).Brief)
	r.Troupe("wait", "--all", "--here").Exits(0)
	rig.Equal(t, "the status once a label is used again", status(), "[] [later] [] [good] [asks bad] true")
}
