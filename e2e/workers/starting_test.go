package workers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestSixteenFirstCommandsStartOneDaemonAndOneHost(t *testing.T) {
	r := rig.Own(t)
	var commands []*rig.Process
	for range 16 {
		commands = append(commands, r.Background("run", r.Actor(scripted.Say("ok")).Brief))
	}
	for _, command := range commands {
		command.Wait().Exits(0)
	}
	rig.Equal(t, "daemons started", strings.Count(r.Read(r.State("daemon.log")), "serving"), 1)
	rig.Equal(t, "hosts", len(r.Status().Hosts), 1)
}

func TestAnIdleHostAndDaemonExit(t *testing.T) {
	r := rig.Own(t)
	r.Configure("idleExit: 200ms\n")
	w := r.Actor()
	id := r.Spawn(w.Brief)
	turn := w.Next()
	hostLocks, err := filepath.Glob(r.State("hosts/*/lock"))
	rig.Must(t, err)
	hostGone, daemonGone := rig.Unlocked(t, hostLocks[0]), rig.Unlocked(t, r.State("run/daemon.lock"))
	turn.Reply(scripted.Say("kept"))
	rig.Receive(t, "the host to exit", hostGone)
	rig.Receive(t, "the daemon to exit", daemonGone)
	r.Troupe("wait", id).Exits(0).Prints("kept")
}

func TestAStoppedDaemonsRunsGoOnWhenTheirDirectorReturns(t *testing.T) {
	r := rig.Own(t)
	command := r.Tether()
	w := r.Actor(scripted.Bash(command.Command))
	id := r.Spawn(w.Brief)
	command.Started()
	r.Troupe("send", id, "unread so far").Exits(0)
	r.Troupe("daemon", "stop").Exits(0)
	rig.Equal(t, "the command is alive", command.Alive(), false)

	stranger := r.With("DEEPSEEK_API_KEY", "sk-another-account")
	stranger.Troupe("list").Prints(id + " state=interrupted")
	stranger.Troupe("wait", id).Exits(1).Warns("was interrupted")

	waiting := r.Background("wait", id)
	turn := w.Next()
	for ; !turn.Has("unread so far"); turn = w.Next() {
		turn.Reply(scripted.Say("too early"))
	}
	rig.Equal(t, "briefs", turn.Count(w.Brief), 1)
	rig.Equal(t, "told of the interruption", turn.Has("You were interrupted"), true)
	turn.Reply(scripted.Say("recovered"))
	waiting.Wait().Exits(0).Prints("recovered")
}

func TestAMissingKeyIsNamedBeforeAnyInstall(t *testing.T) {
	r := rig.Own(t).With("DEEPSEEK_API_KEY", "")
	cache := filepath.Join(r.Home, "empty-cache")
	r.With("XDG_CACHE_HOME", cache).Troupe("run", "x").Exits(1).Warns("[model_error]", "set DEEPSEEK_API_KEY")
	rig.Equal(t, "an install began", r.Exists(cache+"/troupe/runtime"), false)
	r.UserDSH().Troupe("run", "x").Exits(1).Prints("[model_error]", "DEEPSEEK_API_KEY")
}

func TestTheRuntimeInstallSurvivesAnInterruptionAndATwin(t *testing.T) {
	r := rig.Own(t)
	hanging := r.Tether()
	// A real uv downloads 95 MB, and made the files that this one links to.
	uv := r.Write(filepath.Join(r.Home, "bin", "uv"), "#!/usr/bin/env bash\n"+hanging.Command+"\n")
	r = r.With("XDG_CACHE_HOME", filepath.Join(r.Home, "cache"), "PATH", filepath.Dir(uv)+":"+r.Env["PATH"])
	interrupted := r.Background("run", "x")
	hanging.Started()
	rig.Must(t, interrupted.Process.Signal(os.Interrupt))
	interrupted.Wait().Exits(1).Warns("nstalling")
	hanging.Ended()

	const unpacked = "wheel/deepseek_harness_runtime"
	r.Write(uv, fmt.Sprintf("#!/bin/sh\ntest $1 = pip || exit 0\necho >> %s\nmkdir -p %s\ncp -al '%s' %[2]s/runtime\n", r.Path("installs"), unpacked, filepath.Dir(rig.Runtime.Program)))
	first, second := r.Background("run", r.Actor(scripted.Say("ok")).Brief), r.Background("run", r.Actor(scripted.Say("ok")).Brief)
	first.Wait().Exits(0)
	second.Wait().Exits(0)
	rig.Equal(t, "installs", r.Read("installs"), "\n")
}

func TestADSHThatWillNotBootIsAnErrorNotASwitch(t *testing.T) {
	r := rig.Own(t).UserDSH()
	r.Write(filepath.Join(r.Home, ".dsh/cordis.patch.yml"), "- insert: [{id: gone, name: /missing/plugin.mjs}]\n")
	r.Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "/missing/plugin.mjs", "runtime: private")
	r.With("DSH_BINARY", "/missing/dsh").Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "DSH_BINARY")
	r.Configure("runtime: private\n")
	r.Troupe("run", r.Actor(scripted.Say("ok")).Brief).Exits(0)
}

func TestAProfileWithTheResumeRowsWorksAndStaysAsItWas(t *testing.T) {
	r := rig.Own(t).UserDSH()
	r.Start(r.Command(filepath.Join(r.Home, "bin", "dsh"), "--profile", "headless", "--dump-config")).Wait().Exits(0)
	plugin := r.Write(filepath.Join(r.Home, "resume.mjs"), "export function apply() { throw new Error('needs a task') }\n")
	patch := "- {id: headless-startup, disabled: true}\n- {id: headless-runner, disabled: true}\n- insert:\n" +
		"    - {id: headless-resume-startup, name: " + plugin + "}\n" +
		"    - id: headless-resume-runner\n      name: " + plugin + "\n      inject: [headlessStartup]\n" +
		"      config:\n        task: !!js ctx.headlessStartup.task\n"
	path := r.Write(filepath.Join(r.Home, ".dsh/profiles/headless/cordis.patch.yml"), patch)
	r.Troupe("run", r.Actor(scripted.Say("ok")).Brief).Exits(0)
	rig.Equal(t, "the profile", r.Read(path), patch)
}

func TestAHomeTooDeepForASocketPathWorks(t *testing.T) {
	r := rig.Own(t)
	r = r.With("TROUPE_HOME", filepath.Join(r.Home, strings.Repeat("deep & dark #?", 10)))
	t.Cleanup(func() { r.Troupe("daemon", "stop") })
	rig.Contains(t, results(r, scripted.Bash("echo ran"))[0], "ran")
}
