//go:build slow

package faults

import (
	"encoding/json"
	"os"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestABatchThatIsRepeatedAfterACrashStartsOnce(t *testing.T) {
	r := rig.Own(t)
	r.Troupe("run", "--label", "old", r.Actor(scripted.Say("Done.")).Brief).Exits(0)
	r.Pipe("- {label: new, task: x, after: old}\n- {task: x, resumeFromRunId: old, after: new}", "spawn", "--file", "-").
		Exits(1).Warns("stdin:2: ", "old would wait for itself")

	w := r.Actor()
	request := api.SpawnAllRequest{RequestID: "tonight", Tasks: []api.Task{
		{SpawnRequest: api.SpawnRequest{Task: w.Brief, Options: run.Options{Label: "a"}}},
		{SpawnRequest: api.SpawnRequest{Task: "x", Options: run.Options{After: []string{"a"}}}},
	}}
	spawn := func() string {
		var reply struct{ Result []api.Started }
		rig.Must(t, json.Unmarshal([]byte(dialRaw(r).attach().call("spawnAll", request)), &reply))
		rig.Equal(t, "the runs in the reply", len(reply.Result), 2)
		return reply.Result[0].ID + reply.Result[1].ID
	}
	first := spawn()
	w.Next()
	signal(t, r.Status().PID, os.Kill)
	w.Next()
	rig.Equal(t, "the runs of the repeat", spawn(), first)
	rig.Equal(t, "all the runs", len(rig.Decode[[]any](r.Troupe("list", "--all", "--json"))), 3)
}
