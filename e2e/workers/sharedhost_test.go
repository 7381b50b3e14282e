package workers

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/scripted"
)

func TestClientsThatDifferInOrdinaryVariablesShareAHostAndNoVariable(t *testing.T) {
	r := rig.Shared(t)
	const show = `echo "[${TASK-unset}|${ONLY_FIRST-unset}|$PAGER|${DEEPSEEK_API_KEY-hidden}]"`
	hosts := map[int]bool{}
	for want, shell := range map[string]*rig.Rig{
		"[one|yes|cat|hidden]":         r.With("TASK", "one", "ONLY_FIRST", "yes", "PAGER", "less"),
		"[a 'b'\n$c|unset|cat|hidden]": r.With("TASK", "a 'b'\n$c"),
		"[unset|unset|cat|hidden]":     r,
	} {
		w := r.Actor(scripted.Bash(show), scripted.Say("Done."))
		started := rig.Decode[api.Started](shell.Troupe("spawn", "--json", w.Brief).Exits(0))
		r.Troupe("wait", started.ID).Exits(0)
		rig.Contains(t, w.Last().LastResult(), want)
		hosts[started.PID] = true
	}
	rig.Equal(t, "hosts", len(hosts), 1)
	rig.Equal(t, "a host without a pid", hosts[0], false)
}

func TestAWorkersCommandsYieldToTheUserAndTheQueuesChecks(t *testing.T) {
	r := rig.Shared(t)
	const nice = `ps -o nice= -p $$`
	users, err := strconv.Atoi(strings.TrimSpace(r.Start(r.Command("sh", "-c", nice)).Wait().Exits(0).Stdout))
	rig.Must(t, err)
	command := "echo nice=$(echo $(" + nice + ")). | tee file"
	if r.Exists("/proc/self/autogroup") { // the kernel may put the change off
		command += "; until grep 'nice 10$' /proc/self/autogroup; do sleep 0.1; done"
	}
	w := r.Actor(scripted.Bash(command), scripted.Say("Done."))
	r.Troupe("run", "--worktree", "--check", fmt.Sprintf("test $(%s) = %d", nice, users), w.Brief).Exits(0)
	rig.Contains(t, w.Last().LastResult(), fmt.Sprintf("nice=%d.", min(users+10, 19)))
}
