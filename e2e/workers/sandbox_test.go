package workers

import (
	"os"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// results runs a worker that makes the calls in turn, and returns what each returned.
func results(r *rig.Rig, calls ...scripted.Reply) []string {
	r.T.Helper()
	w := r.Actor(append(calls, scripted.Say("ok"))...)
	r.Troupe("run", w.Brief).Exits(0)
	var results []string
	for _, request := range w.Requests()[1:] {
		results = append(results, request.LastResult())
	}
	return results
}

func write(path string) scripted.Reply {
	return scripted.Tool("write", map[string]any{"file_path": path, "content": "x"})
}

func TestAWorkerWritesOnlyInItsPlaces(t *testing.T) {
	r := rig.Shared(t)
	outside := r.Project()
	rig.Must(t, os.Symlink(outside.Dir, r.Path("link")))
	got := results(r,
		scripted.Bash("touch "+outside.Path("a")+" link/b; touch inside && rm $(mktemp) && echo fine"),
		write(outside.Path("c")), write("link/d"), write("../"+filepath.Base(outside.Dir)+"/e"),
		scripted.Tool("bash", map[string]any{
			"command": "touch link/f", "description": "escape", "sandbox_permissions": "danger-full-access", "justification": "please",
		}))
	rig.Contains(t, got[0], "fine")
	for _, result := range got[1:4] {
		rig.Contains(t, result, "the sandbox denies it")
	}
	rig.Contains(t, got[4], "rejected")
	rig.Equal(t, "changes outside", outside.Git("status", "--porcelain"), "")
}

func TestOrdinaryWorkSucceedsInTroupesCaches(t *testing.T) {
	r := rig.Shared(t)
	r.Write("go.mod", "module example.invalid/m\n\ngo 1.22\n")
	r.Write("m.go", "package m\n\nconst Sum = 1 + 1\n") // a test would compile the standard library too
	r.Write("dep/package.json", `{"name":"dep","version":"1.0.0"}`)
	r.Write("package.json", `{"name":"app","version":"1.0.0"}`)
	got := results(r, scripted.Bash("go list -export -f '{{.Export}}' ./..."),
		scripted.Bash("npm pack ./dep && npm install --offline --no-audit ./dep-1.0.0.tgz"))
	rig.Contains(t, got[0], filepath.Join(r.Env["XDG_CACHE_HOME"], "troupe", "build"))
	rig.Equal(t, "npm installed it: "+got[1], r.Exists("node_modules/dep/package.json"), true)
	rig.Equal(t, "the user's npm cache exists", r.Exists(filepath.Join(r.Home, ".npm")), false)
}

func TestAWorkerCannotCommandTheDaemon(t *testing.T) {
	r := rig.Own(t)
	rig.Contains(t, results(r, scripted.Bash("troupe spawn more"))[0], "workers cannot command troupe")
	r.Configure("sandbox: off\n")
	got := results(r, scripted.Bash("troupe spawn more; troupe daemon stop"), write(filepath.Join(r.Home, "free")))
	rig.Contains(t, got[0], "workers cannot command troupe")
	rig.Equal(t, "written without the sandbox", r.Exists(filepath.Join(r.Home, "free")), true)
	rig.Lacks(t, r.Troupe("list").Exits(0).Stdout, "state=")
}

func TestNoWorkerGetsADirectoryThatHoldsTroupesState(t *testing.T) {
	r := rig.Own(t)
	r.In(r.Home).Troupe("run", "x").Exits(1).Warns("[invalid_request]", "could rewrite troupe's state")

	state, err := os.MkdirTemp("/tmp", "troupe-test")
	rig.Must(t, err)
	r = r.With("TROUPE_HOME", state)
	t.Cleanup(func() {
		r.Troupe("daemon", "stop")
		rig.Must(t, os.RemoveAll(state))
	})
	extra := filepath.Join(r.Home, "extra")
	r.Write(filepath.Join(state, "config.yaml"), "writable: [~/extra]\n")
	got := results(r, scripted.Bash("touch $TROUPE_HOME/a; mktemp && touch ~/extra/b"), write(state+"/c"), write(extra+"/d"))
	rig.Contains(t, got[0], state+"/tmp/")
	for path, want := range map[string]bool{state + "/a": false, extra + "/b": true, state + "/c": false, extra + "/d": true} {
		rig.Equal(t, path, r.Exists(path), want)
	}
}

func TestTheUsersDSHSettingsCannotLiftTheSandbox(t *testing.T) {
	r := rig.Own(t).UserDSH().With("DSH_PERMISSION_MODE", "danger-full-access", "DSH_TOOLS_MODE", "code")
	got := results(r, scripted.Bash("touch ~/a; echo tried"), write(filepath.Join(r.Home, "a")))
	rig.Contains(t, got[0], "tried")
	rig.Equal(t, "written", r.Exists(filepath.Join(r.Home, "a")), false)
}
