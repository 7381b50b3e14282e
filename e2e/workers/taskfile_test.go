package workers

import (
	"fmt"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAFileOfTasksStartsWholeOrNotAtAll(t *testing.T) {
	r := rig.Shared(t)
	holder := r.Actor()
	r.Spawn("--label", "taken", holder.Brief)
	first, second := r.Actor(scripted.Write("one", "1"), scripted.Say("One is written.")), r.Actor(scripted.Bash("cp one two"), scripted.Say("Done."))
	tasks := fmt.Sprintf("- {label: second, task: %q, after: [first]}\n- {label: first, task: %q, check: test -e one}\n", second.Brief, first.Brief)

	for last, refusal := range map[string]string{
		"label: taken":   `error [label_in_use]: stdin:3: label "taken" is held`,
		"after: frist":   `stdin:3: no run in this project has the id or label "frist"`,
		"model: no/such": "error [model_not_found]: stdin:3: ",
	} {
		r.Pipe(tasks+"- {task: x, "+last+"}", "spawn", "--file", "-").Exits(1).Warns(refusal, "no task was started")
		r.Pipe(tasks+"- {task: x, "+last+"}", "spawn", "--file", "-", "--dry-run").Exits(1).Warns(refusal)
	}
	file := r.Write(r.Dir+".yaml", tasks)
	r.Troupe("spawn", "--file", file, "--check", "true").Exits(2).Warns("--check does not apply")
	r.Troupe("spawn", "--file", file, "--dry-run").Exits(0).Prints("\n1     first   -  ", "\n2     second  first  ")
	rig.Equal(t, "the runs so far", len(rig.Decode[[]any](r.Troupe("list", "--all", "--json"))), 1)

	r.Troupe("spawn", "--file", file).Exits(0).Prints("label=first\nqueued ", "label=second")
	r.Troupe("wait", "second").Exits(0).Prints("changed: two", "merged: ")
	rig.Contains(t, second.Last().Messages[0].Text, "One is written.")
}
