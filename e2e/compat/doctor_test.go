//go:build slow

package compat

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/pinned"
	"troupe/internal/scripted"
)

// ownCache gives a rig a cache with only the runtime in it, so that what a command leaves there shows.
func ownCache(r *rig.Rig) *rig.Rig {
	cache := filepath.Join(r.Home, "cache", "troupe")
	rig.Must(r.T, os.MkdirAll(cache, 0o700))
	rig.Must(r.T, os.Symlink(filepath.Join(r.Env["XDG_CACHE_HOME"], "troupe", "runtime"), filepath.Join(cache, "runtime")))
	return r.With("XDG_CACHE_HOME", filepath.Dir(cache))
}

func leftNothing(r *rig.Rig) {
	r.T.Helper()
	rig.Equal(r.T, "what was left", snapshot(r, filepath.Join(r.Env["XDG_CACHE_HOME"], "troupe", "rehearsals")), "")
}

// snapshot is the names and contents of everything under dir.
func snapshot(r *rig.Rig, dir string) string {
	var all strings.Builder
	rig.Must(r.T, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if path != dir {
			content, _ := os.ReadFile(path)
			fmt.Fprintf(&all, "%s: %q\n", path, content)
		}
		return err
	}))
	return all.String()
}

// provider stands for one that costs money, and returns its URL and its requests.
func provider(t *testing.T, script func(scripted.Request) scripted.Reply) (string, chan scripted.Request) {
	requests := make(chan scripted.Request, 100)
	server, err := scripted.Start(func(_ context.Context, r scripted.Request) scripted.Reply {
		requests <- r
		return script(r)
	})
	rig.Must(t, err)
	t.Cleanup(server.Close)
	return server.URL(), requests
}

func TestDoctorSpendsNothingAndChangesNothingUnlessLive(t *testing.T) {
	url, requests := provider(t, func(r scripted.Request) scripted.Reply {
		if r.Step() == 0 {
			return scripted.Tool("read", map[string]any{"file_path": "word.txt"})
		}
		return scripted.Say(r.LastResult())
	})
	r := ownCache(rig.Own(t)).UserDSH().With("DEEPSEEK_BASE_URL", url, "SECOND_API_KEY", "sk-second-0123456789")
	dshHome := filepath.Join(r.Home, ".dsh")
	written := fmt.Sprintf("llm-deepseek: {baseURL: %q}\nllm-pi-ai:%s\n"+
		"agent-default-model: {provider: second, model: big, reasoningEffort: high}\n", url, secondProvider(url))
	settings := r.Write(dshHome+"/settings.yaml", written)
	r.Write(dshHome+"/.env", "DEEPSEEK_API_KEY=sk-stored-0123456789\n")
	r.Write(dshHome+"/cordis.patch.yml", fmt.Sprintf("- {id: llm-deepseek, config: {baseURL: %q}}\n"+
		"- {id: llm-deepseek-account, config: {baseURL: %[1]q}}\n- {id: settings, config: {path: %[2]q}}\n"+
		"- {id: storage-json, config: {root: %[3]q}}\n", url, settings, dshHome+"/storages"))
	r.Write(dshHome+"/profiles/web/cordis.patch.yml", "- id: llm-pi-ai\n  config: "+secondProvider(url)+"\n")
	r.Configure("team: {model: second/big}\n")
	before := snapshot(r, dshHome) + snapshot(r, r.State(""))

	r.Troupe("doctor").Exits(0).Prints(filepath.Join(r.Home, "bin", "dsh"), pinned.Version,
		"ok    socket", "ok    run", "ok    question", "ok    steer", "ok    resume", "ok    kill", "ok    sandbox",
		"ok    mechanism", "ok    reads", "ok    signals", "ok    sockets", "ok    moves",
		"ok    caches", "ok    daemon", "ok    auto-team", "workers get second/big:high", "nothing failed")
	rig.Equal(t, "requests to the user's providers", len(requests), 0)
	rig.Equal(t, "the user's homes", snapshot(r, dshHome)+snapshot(r, r.State("")), before)

	r.Troupe("doctor", "--live").Exits(0).Prints("ok    live      second/big:off answered")
	rig.Equal(t, "live requests", len(requests), 2)
	rig.Equal(t, "the live request's key", (<-requests).Key, r.Env["SECOND_API_KEY"])
	rig.Equal(t, "the user's settings after a live request", r.Read(settings), written)
	leftNothing(r)
}

func TestDoctorLiveFailsOnAModelThatCallsNoTool(t *testing.T) {
	url, _ := provider(t, func(scripted.Request) scripted.Reply { return scripted.Say("OK") })
	r := ownCache(rig.Own(t)).With("DEEPSEEK_BASE_URL", url)
	r.Troupe("doctor", "--live").Exits(1).Prints("FAIL  live", "did not read a file with a tool", "1 failed")
}

func TestDoctorFailsOnADSHThatRunsWorkersAndNoTeam(t *testing.T) {
	r := ownCache(rig.Own(t)).UserDSH()
	r.Write(r.Home+"/.dsh/cordis.patch.yml", "- {id: subagent-spawn-in-process, disabled: true}\n")
	r.Troupe("doctor").Exits(1).Prints("ok    daemon", "FAIL  auto-team", "the reporter wrote no update", `provider registered for "spawn"`, "1 failed")
}

func TestDoctorCleansUpAfterCtrlC(t *testing.T) {
	r := ownCache(rig.Own(t))
	doctor := r.Background("doctor")
	doctor.Out.Await("ok    socket")
	rig.Must(t, doctor.Process.Signal(os.Interrupt))
	rig.Lacks(t, doctor.Wait().Exits(1).Warns("interrupted").Stdout, "FAIL", "nothing failed")
	leftNothing(r)
}
