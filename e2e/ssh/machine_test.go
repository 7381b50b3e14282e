//go:build slow && linux

package ssh

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/machines"
	"troupe/internal/scripted"
)

func TestAnAddedMachineComesGoesAndIsUpgraded(t *testing.T) {
	f := newFar(t, "bash")
	r := f.user
	f.login(".profile", farKey)
	r.Troupe("machine", "add", "spare", "--slots", "3").Exits(0).Prints("added spare state=present", "slots=3").Warns("nothing failed")
	r.With("DSH_BINARY", "/bin/false").Troupe("doctor").Prints("ssh reaches spare")
	all := list(r)
	rig.Equal(t, "this machine", all[0], api.Machine{Name: "local", Platform: machines.Platform, Slots: 16, State: "present"})
	rig.Equal(t, "the other", all[1], api.Machine{Name: "spare", Host: "spare", Platform: machines.Platform, Slots: 3, State: "present"})
	r.Troupe("__complete", "machine", "remove", "").Prints("spare\n")

	t.Log("no port opens, and no secret is in any arguments")
	daemon, err := process.NewProcess(int32(r.Status().PID))
	rig.Must(t, err)
	ssh := descendants(t, int(daemon.Pid), "BatchMode=yes")
	rig.Equal(t, "ssh processes and nodes", [2]int{len(ssh), len(f.nodes(t))}, [2]int{1, 1})
	for _, p := range slices.Concat(ssh, f.nodes(t), []*process.Process{daemon}) {
		env, err := p.Environ()
		rig.Must(t, err)
		line, _ := p.Cmdline()
		rig.Lacks(t, line+strings.Join(env, " "), rig.Key, farKey, "credentials")
		conns, err := p.Connections()
		rig.Must(t, err)
		for _, conn := range conns {
			rig.Lacks(t, conn.Status, "LISTEN")
		}
	}
	args, _ := f.nodes(t)[0].CmdlineSlice()
	rig.Equal(t, "the node's arguments", strings.Join(args[1:], " "), "_node 0")

	t.Log("ssh's complaint shows while the machine is down")
	f.down.Store(true)
	rig.Must(t, ssh[0].Kill())
	await(r, "ssh's complaint", func() bool { return strings.Contains(list(r)[1].Problem, "127.0.0.1 port "+f.port) })
	await(r, "the node's end", func() bool { return len(f.nodes(t)) == 0 })
	f.down.Store(false)
	awaitState(r, "present")

	t.Log("the node ends with a daemon that is killed")
	rig.Must(t, daemon.Kill())
	await(r, "the node's end", func() bool { return len(f.nodes(t)) == 0 })
	awaitState(r, "present")

	t.Log("a new build goes there by itself")
	before := f.programs()
	newer := install(r, 'b')
	await(r, "the upgrade", func() bool { return strings.Contains(newer("machine", "list").Exits(0).Stdout, "spare state=present") })
	if after := f.programs(); len(before) != 1 || len(after) != 1 || after[0] == before[0] {
		t.Errorf("it had %q, and has %q", before, after)
	}

	newer("machine", "remove", "spare").Exits(0).Prints(filepath.Join(f.home, ".troupe", "nodes", "spare"))
	await(r, "the node's end", func() bool { return len(f.nodes(t)) == 0 })
	rig.Equal(t, "machines", len(list(r)), 1)
	rig.Equal(t, "programs left there", len(f.programs()), 1)
	r.Troupe("machine", "remove", "spare").Exits(1).Warns("no machine has been added")
}

// buildOf is troupe with its build's record changed to a clean commit and a platform, which spares the test a compilation for each.
func buildOf(r *rig.Rig, commit byte, goarch string) string {
	return strings.NewReplacer(
		"build\t-buildmode=exe\n", "build\tvcs.revision="+string(commit)+"\n", "build\tvcs.", "build\told.", "+dirty\t", "+clean\t",
		"build\tGOARCH="+runtime.GOARCH, "build\tGOARCH="+goarch,
	).Replace(r.Read(rig.Binary))
}

// install writes such a build for this platform, and returns a way to run it.
func install(r *rig.Rig, commit byte) func(args ...string) rig.Result {
	path := r.Write(filepath.Join(r.Home, "build-"+string(commit), "troupe"), buildOf(r, commit, runtime.GOARCH))
	rig.Must(r.T, os.Chmod(path, 0o700))
	r.Troupe("daemon", "stop").Exits(0)
	return func(args ...string) rig.Result { return r.Start(r.Command(path, args...)).Wait() }
}

func TestAnotherPlatformGetsTheArchiveOfTheSameCommit(t *testing.T) {
	goarch, uname := "arm64", "aarch64"
	if runtime.GOARCH == goarch {
		goarch, uname = "amd64", "x86_64"
	}
	f := newFar(t, "fish")
	r := f.user
	const profile = ".config/fish/config.fish"
	f.login(profile, farKey)
	r.Write(filepath.Join(f.home, "bin", "uname"), "#!/bin/sh\necho Linux "+uname+"\n")
	r.Write(filepath.Join(f.home, profile), r.Read(filepath.Join(f.home, profile))+"set -gx PATH ~/bin $PATH\n")
	release := func(commit byte, dir string) string {
		rig.Must(t, os.Chmod(r.Write("release/troupe", buildOf(r, commit, goarch)), 0o700))
		archive := filepath.Join(r.Home, dir, "troupe_"+string(commit)+"_linux_"+goarch+".tar.gz")
		r.Start(r.Command("tar", "-I", "gzip -1", "-cf", archive, "release")).Wait().Exits(0)
		return archive
	}

	troupe := install(r, 'a')
	troupe("machine", "add", "spare").Exits(1).Warns("it is linux/"+goarch, "--binary", "GOARCH="+goarch)
	troupe("machine", "add", "spare", "--binary", rig.Binary).Exits(1).Warns("and the machine is linux/" + goarch)
	archive := release('a', "")
	troupe("machine", "add", "spare", "--binary", archive).Exits(0).Prints("state=present")

	troupe = install(r, 'b')
	troupe("machine", "add", "spare", "--binary", archive).Exits(1).Warns("has version a, and this troupe b")
	await(r, "the advice", func() bool { return strings.Contains(troupe("machine", "list").Stdout, "lacks this version") })
	release('b', "build-b")
	await(r, "the upgrade", func() bool { return strings.Contains(troupe("machine", "list").Stdout, "spare state=present") })
	rig.Equal(t, "programs", strings.Join(f.programs(), " "), "troupe-b")
}

func TestRunsGoOnWhenSSHIsKilledAndWhenTheMachineIsRemoved(t *testing.T) {
	f := newFar(t, "zsh")
	r := f.user.With("WHERE", "home")
	f.login(".zshrc", farKey)
	r.Write(filepath.Join(f.home, ".zshenv"), "printf 'noise for every command'\n")
	r.Configure("machines.lease: 10s\n")
	r.Troupe("machine", "add", "spare").Exits(0)

	held := r.Tether()
	worker := r.Actor(scripted.Bash("echo $WHERE >first.txt"), scripted.Bash(held.Command), scripted.Bash("echo $WHERE >second.txt"), scripted.Say("Done."))
	id := r.Spawn("--on", "spare", "--check", "test -s first.txt", worker.Brief)
	held.Started()
	await(r, "a busy slot", func() bool { return list(r)[1].Busy == 1 })
	rig.Must(t, descendants(t, r.Status().PID, "BatchMode=yes")[0].Kill())
	held.Ended()
	r.Troupe("wait", id).Exits(0).Prints("merged:")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "where it worked", r.Read("first.txt")+r.Read("second.txt"), "far\nfar\n")
	rig.Equal(t, "files there with this machine's key", len(r.In(f.home).Start(r.Command("grep", "-rlF", rig.Key, f.home)).Wait().Stdout), 0)

	t.Log("with the one slot here taken, the next run goes there")
	r.Configure("machines.lease: 10s\nworkers: 1\n")
	here := r.Actor()
	r.Spawn(here.Brief)
	waiting := here.Next()
	rig.Equal(t, "busy slots here", list(r)[0].Busy, 1)
	held = r.Tether()
	worker = r.Actor(scripted.Bash("echo $WHERE >third.txt"), scripted.Bash(held.Command), scripted.Bash("echo $WHERE >fourth.txt"), scripted.Say("Done."))
	id = r.Spawn("--worktree", worker.Brief)
	held.Started()
	r.Troupe("machine", "remove", "spare").Exits(0)
	held.Ended()
	waiting.Reply(scripted.Say("Done."))
	r.Troupe("wait", id).Exits(0).Prints("merged:")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "where it worked", r.Read("third.txt")+r.Read("fourth.txt"), "far\nhome\n")
}

func TestAMachineThatCannotWorkIsNotAdded(t *testing.T) {
	for shell, file := range map[string]string{"bash": ".profile", "dash": ".profile", "zsh": ".zprofile", "fish": ".config/fish/config.fish"} {
		t.Run(shell, func(t *testing.T) {
			f := newFar(t, shell)
			r := f.user
			f.login(file, "")
			r.Troupe("machine", "add", "ssh://127.0.0.1:"+f.port).Exits(1).Warns("was not added", "no API key", filepath.Join(f.home, file))

			f.login(file, farKey)
			r.Write(filepath.Join(f.home, ".troupe", "config.yaml"), "wrokers: 1\n")
			r.Troupe("machine", "add", "spare").Exits(1).Warns("wrokers")
			r.Write(filepath.Join(f.home, ".troupe", "config.yaml"), "")
			r.Write(filepath.Join(f.home, file), r.Read(filepath.Join(f.home, file))+"export DSH_BINARY=/bin/false\n")
			r.Troupe("machine", "add", "spare").Exits(1).Warns("FAIL", "`troupe doctor` failed there")
			rig.Equal(t, "a record", r.Exists(r.State("machines.json")), false)
		})
	}
}

func TestAMachineThatCannotBeReachedIsNotAdded(t *testing.T) {
	f := newFar(t, "dash")
	r := f.user
	r.Troupe("machine", "add", "spare", "--binary", "README.md").Exits(1).Warns("README.md is no build of troupe")
	r.Troupe("machine", "add", "--", "-oProxyCommand=true").Exits(1).Warns("is not a host")

	t.Log("a key whose passphrase the user types is of no use to the daemon")
	r.Start(r.Command("ssh-keygen", "-q", "-p", "-N", "dummy phrase", "-f", r.Home+"-sshd/user")).Wait().Exits(0)
	typing := r.With("SSH_ASKPASS", r.Write("askpass", "#!/bin/sh\necho dummy phrase\n"), "SSH_ASKPASS_REQUIRE", "force")
	typing.Troupe("machine", "add", "spare").Exits(1).Warns("the daemon cannot answer ssh's prompts", "Permission denied", "ssh-add")

	f.down.Store(true)
	r.Troupe("machine", "add", "spare").Exits(1).Warns("spare was not added", "port "+f.port)
	rig.Equal(t, "machines", len(list(r)), 1)
}
