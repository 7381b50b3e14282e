//go:build slow

package workers

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestWritableGrantsASocketAndSetupAloneGetsTheAgent(t *testing.T) {
	granted, agent := usersSocket(t), usersSocket(t)
	r := rig.Own(t).With("SSH_AUTH_SOCK", agent)
	r.Configure("writable: [" + granted + "]\n")
	r.Write(".gitignore", "by-setup\n")
	r.Write("setup.sh", connectTo+agent+" >by-setup\n")
	r.Write(".troupe.yaml", "setup: sh setup.sh\n")
	r.Commit("Set up")
	w := r.Actor(scripted.Bash("cat by-setup; echo; "+connectTo+granted+"; echo; "+connectTo+agent), scripted.Say("ok"))
	r.Troupe("run", "--worktree", w.Brief).Exits(0)
	rig.Contains(t, w.Last().LastResult(), "connected\nconnected\nPermission denied")
}

func TestACredentialInAWritableDirectoryLeavesItUsableOrIsNamed(t *testing.T) {
	key, err := os.CreateTemp("/tmp", "troupe-test")
	rig.Must(t, err)
	defer os.Remove(key.Name())
	_, err = key.WriteString("dummy-credential")
	rig.Must(t, err)
	rig.Must(t, key.Close())
	r := rig.Own(t).With("KUBECONFIG", key.Name())
	got := results(r, scripted.Bash("cat "+key.Name()+"; rm $(mktemp) && echo temp-works"))[0]
	rig.Contains(t, got, "temp-works")
	rig.Lacks(t, got, "dummy-credential")

	store := filepath.Dir(r.Write(r.Home+"/.config/gh/hosts.yml", "dummy-credential"))
	r = r.In(filepath.Dir(store))
	if _, err := exec.LookPath("bwrap"); err != nil {
		r.Troupe("run", "x").Exits(1).Prints("cannot hide "+store, "install bubblewrap", "`readable`")
		return
	}
	got = results(r, scripted.Bash("cat gh/hosts.yml; touch new && echo written"))[0]
	rig.Contains(t, got, "written")
	rig.Lacks(t, got, "dummy-credential")
}
