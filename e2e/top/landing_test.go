package top

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestAUserWatchesTheQueueReadsTheDiffAndLands(t *testing.T) {
	r := rig.Own(t)
	check := r.Tether()
	r.Write("check", "#!/bin/bash\n[ -e second ] || { "+check.Command+"; }\n")
	r.Commit("Add a check")
	director := model(t, r, "mcp:lands")
	spawn := func(req api.SpawnRequest, content string) {
		req.RequestID, req.Task = "land-"+req.Label, r.Actor(scripted.Write(req.Label, content), scripted.Say("wrote it")).Brief
		_, err := api.Spawn.Call(t.Context(), director, req)
		rig.Must(t, err)
	}
	spawn(api.SpawnRequest{Options: run.Options{Label: "first", Check: "./check"}}, "one "+hostile+"\n")
	spawn(api.SpawnRequest{Options: run.Options{Label: "second", After: []string{"first"}}}, "two\n")
	top := open(t, r, "top")
	top.shows("merge queue  1 merging: first")
	top.shows("first", "checking: ./check", "second", "waits for first")
	check.Release()
	top.shows("empty → 2 to land: first, second")

	top.choose("second")
	top.Type("d")
	top.shows("diff of ⟨second⟩", "1 file changed", "+two")
	top.Type("D")
	top.shows("all that would land", "2 files changed", "+one �]0;owned")

	r.Write("second", "mine\n")
	top.Type("l")
	top.shows("changes main", "first, second", "land 2 merged on main? [y/N]")
	top.Type("y")
	top.shows("error [land_refused]", "second")
	rig.Equal(t, "the user's file", r.Read("second"), "mine\n")

	r.Git("clean", "-fq")
	top.Type("ly")
	top.shows("landed ", " on main")
	rig.Equal(t, "the landed file", r.Read("second"), "two\n")
	rig.Lacks(t, top.Screen.String(), "\x1b]0;")
}

func TestInitWritesACheckThatTheNextRunMustPass(t *testing.T) {
	r := rig.Shared(t)
	r.Write("package.json", `{"scripts":{"test":"test -e made"}}`)
	r.Write("src/index.js", "")
	r.In("src").Troupe("init").Exits(0).Prints("wrote "+r.Path(".troupe.yaml"), "check: CI=true npm run test")
	r.Write(".troupe.yaml", r.Read(".troupe.yaml")+"repairs: 0\n")
	r.Troupe("init").Exits(1).Warns("exists", "--dry-run")
	rig.Contains(t, r.Read(".troupe.yaml"), "repairs: 0\n")
	r.Commit("Set troupe up")
	r.With("npm_config_offline", "true", "npm_config_update_notifier", "false").
		Troupe("run", r.Actor(scripted.Write("made", "x"), scripted.Say("done")).Brief).Exits(0).Prints("changed: made\n", "check passed")
}
