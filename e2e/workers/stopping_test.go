package workers

import (
	"fmt"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// brood is one process of each kind that a worker can leave behind, and the replies that start them.
func brood(r *rig.Rig) ([]*rig.Tether, []scripted.Reply) {
	job, forked, detached := r.Tether(), r.Tether(), r.Tether()
	return []*rig.Tether{job, forked, detached}, []scripted.Reply{
		scripted.Tool("bash", map[string]any{"command": job.Command, "description": "job", "run_in_background": true}),
		scripted.Bash(fmt.Sprintf("(%s) >/dev/null 2>&1 & env -i setsid bash -c 'trap \"\" TERM; %s' >/dev/null 2>&1 &",
			forked.Command, detached.Command)),
	}
}

func checkAlive(t *testing.T, processes []*rig.Tether, want bool) {
	t.Helper()
	for i, process := range processes {
		rig.Equal(t, fmt.Sprintf("process %d is alive", i), process.Alive(), want)
	}
}

func TestKillAndCompletionEndOnlyThatRunsProcesses(t *testing.T) {
	r := rig.Shared(t)
	doomed, replies := brood(r)
	foreground := r.Tether()
	doomed = append(doomed, foreground)
	killed := r.Spawn(r.Actor(append(replies, scripted.Bash(foreground.Command))...).Brief)
	spared, replies := brood(r)
	bystander := r.Actor(replies...)
	completing := r.Spawn(bystander.Brief)
	turn := bystander.Next()
	checkAlive(t, doomed, true)

	r.Troupe("kill", killed).Exits(0).Prints("killed (was running)")
	checkAlive(t, doomed, false)
	checkAlive(t, spared, true)
	r.Troupe("wait", killed).Exits(1).Prints("error [killed]", "session: ")

	turn.Reply(scripted.Say("done"))
	bystander.Next().Reply(scripted.Say("done, with them running"))
	r.Troupe("wait", completing).Exits(0)
	checkAlive(t, spared, false)
}

func TestOneSupervisorStartsARunsCommandsAndNoneOfDSHsRunners(t *testing.T) {
	r := rig.Own(t)
	started := filepath.Join(r.Home, "systemd-run was started")
	systemdRun := r.Write(r.Home+"/bin/systemd-run", "#!/bin/sh\ntouch '"+started+"'\n")
	// A worker could have written this one.
	planted := r.Write(".venv/bin/bwrap", "#!/bin/sh\ntouch '"+r.Home+"/planted'\n")
	r.Write(r.State("dsh/cordis.patch.yml"), "- id: sandbox\n  config: { runnerCommand: [/missing], runnerFailureSignatures: [x] }\n")
	r = r.With("PATH", filepath.Dir(planted)+":"+filepath.Dir(systemdRun)+":"+r.Env["PATH"], "XDG_RUNTIME_DIR", r.Home)
	const session = "cut -d' ' -f6 /proc/$$/stat"
	got := results(r,
		scripted.Bash("sleep 600 >/dev/null 2>&1 & echo $! >pid; "+session),
		scripted.Bash(`shm=$(mktemp -p /dev/shm) && rm "$shm" && kill "$(cat pid)" && `+session))
	rig.Equal(t, "the second command's session", got[1], got[0])
	rig.Equal(t, "systemd-run or the project's bwrap ran", r.Exists(started) || r.Exists(r.Home+"/planted"), false)
}

func TestTimeoutsEndTheRunAndItsRequest(t *testing.T) {
	r := rig.Own(t)
	r.Configure("deadline: 300ms\n")
	rig.Equal(t, "without a timeout", r.Outcome(r.Spawn(r.Actor().Brief)).Error.Code, run.DeadlineExceeded)

	command := r.Tether()
	id := r.Spawn("--timeout", "6s", r.Actor(scripted.Bash("setsid bash -c '"+command.Command+"' & wait")).Brief)
	rig.Equal(t, "with one", r.Outcome(id).Error.Code, run.Timeout)
	command.Ended()
}

func TestOneCommandIsLimitedByCheckTimeout(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "checkTimeout: 200ms\n")
	w := r.Actor(scripted.Bash("sleep 600"), scripted.Say("gave up"))
	r.Troupe("run", w.Brief).Exits(0)
	rig.Contains(t, w.Last().LastResult(), "timed out after 200ms")
}
