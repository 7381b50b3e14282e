package top

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/home"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// hostile sets the title, writes the clipboard, blinks, and reverses the text.
const hostile = "\x1b]0;owned\x07\x1b]52;c;b3duZWQ=\x07\x1b[5m\u009b5m\u202e"

// model is a directing model's connection, with a key of its own.
func model(t *testing.T, r *rig.Rig, name string) *client.Client {
	r.Troupe("list").Exits(0) // or the client would start this test as the daemon
	client := &client.Client{Home: home.Dir(r.State("")), Caller: api.Caller{
		Director: name, Dir: r.Dir, CacheDir: r.Env["XDG_CACHE_HOME"] + "/troupe", Env: r.Env,
	}}
	t.Cleanup(client.Close)
	return client
}

func TestAUserDirectsEveryonesWorkersFromTheDashboard(t *testing.T) {
	r := rig.Own(t)
	other := r.Project()
	// The dashboard's own shell has no key, so a worker that it answers must have kept its director's.
	top := open(t, r.With("DEEPSEEK_API_KEY", ""), "top")
	top.shows("today 0 of 20M", "No workers yet")

	command := r.Tether()
	steered := r.Actor(scripted.Bash("printf 'out \\033]0;owned\\007'"), scripted.Bash(command.Command), scripted.Say("built "+hostile))
	r.Spawn("--label", "構文解析", steered.Brief)
	command.Started()
	top.shows("1 running", "· shell", "> 構文解析", "running", "$ exec 9")

	director := model(t, other, run.LeadPrefix+"0000-3f2a")
	asker := other.Actor(rig.Ask("Which name?" + hostile))
	_, err := api.Spawn.Call(t.Context(), director, api.SpawnRequest{RequestID: "1", Options: run.Options{Label: "namer"}, Task: asker.Brief})
	rig.Must(t, err)
	top.shows("1 need_input", "Questions", "  namer", "Which name?", "· team 3f2a", "q quit")
	top.shows("Questions", "> 構文解析")

	top.Type("\r")
	top.shows("transcript of ⟨構文解析⟩", "following", "| out �]0;owned", "$ exec 9")
	top.Type("suse tabs\r")
	top.shows("pending: ")
	command.Release()
	top.shows("completed", "director: use tabs", "worker: built")
	rig.Contains(t, steered.Last().Since(), "use tabs")
	top.Type("q")

	top.choose("namer")
	top.Type("\ra")
	top.shows("Which name?", "answer ⟨namer⟩:")
	top.Type("Adx\x7fa \x1b[200~and\nGrace\x1b[201~\r")
	rig.Contains(t, asker.Next().Since(), "Ada and\nGrace")
	top.shows("running", "director: Ada and")

	top.Type("x")
	top.shows("kill ⟨namer⟩? [y/N]")
	top.Type("\x1b[200~y\x1b[201~\rs")
	top.shows("running", "steer ⟨namer⟩:")
	top.Type("\x03xy")
	top.shows("killed (was running)")
	waited, err := api.Wait.Call(t.Context(), director, api.WaitRequest{})
	rig.Must(t, err)
	rig.Equal(t, "what the director hears", waited.Outcome != nil && waited.Outcome.Run.State == run.Killed, true)
	r.Troupe("wait").Exits(0).Prints("built") // looking at it did not mark it as read

	// It outlives the daemon.
	r.Troupe("daemon", "stop").Exits(0)
	top.Type("q/\x15\r")
	top.shows("team 3f2a (gone)", "namer", "killed")
	top.Type("q")
	top.Wait().Exits(0)
	top.Screen.Await("\x1b[?1049l")
	rig.Lacks(t, top.Screen.String(), "\x1b]0;", "\x1b]52;", "\x1b[5m", "\u009b", "\u202e")
}

func TestAStuckDashboardDelaysNobodyAndCatchesUp(t *testing.T) {
	r := rig.Shared(t)
	busy := r.Actor()
	r.Spawn("--label", "busy", busy.Brief)
	turn := busy.Next()
	top := open(t, r.With("NO_COLOR", "please"), "top")
	top.shows("busy")
	top.choose("busy")
	top.Type("\r")
	top.shows("transcript of ⟨busy⟩", "director: [part")

	rig.Must(t, top.Process.Process.Signal(syscall.SIGSTOP))
	// One such entry is more than a socket holds.
	turn.Reply(scripted.Reply{Text: strings.Repeat("a long thought\n", 17_000), Calls: scripted.Bash("true").Calls})
	busy.Next().Reply(scripted.Say("all done"))
	r.Troupe("wait", "busy").Exits(0).Prints("all done")
	rig.Must(t, top.Process.Process.Signal(syscall.SIGCONT))
	top.shows("completed", "worker: all done")

	rig.Must(t, top.Process.Process.Signal(syscall.SIGTERM))
	top.Wait().Exits(0)
	top.Screen.Await("\x1b[?1049l")
	rig.Equal(t, "a colour under NO_COLOR", regexp.MustCompile(`\x1b\[(\d*;)*(3|4|9|10)[0-8](;\d*)*m`).FindString(top.Screen.String()), "")
}

func TestATerminalGetsTablesAndAPipeGetsLines(t *testing.T) {
	r := rig.Shared(t)
	asker, thinker := r.Actor(rig.Ask("which?")), r.Actor()
	asking := r.Spawn("--label", "日本語", asker.Brief)
	r.Troupe("wait", asking).Exits(3)
	thinking := r.Spawn("--label", "$(touch pwned)", thinker.Brief)
	thinker.Next()

	open(t, r, "list").shows(
		"RUN       LABEL           STATE       AGE", fmt.Sprintf("\n%.8s  日本語          need_input  ", asking), "waits for an answer",
		fmt.Sprintf("\n%.8s  $(touch pwned)  running     ", thinking))
	r.Troupe("list").Exits(0).Prints(asking + " state=need_input label=日本語 model=default started=")
	r.Troupe("top").Exits(2).Warns("needs a terminal", "troupe list")

	offered := func(words ...string) string {
		names, _, _ := strings.Cut(r.Troupe(append([]string{"__complete"}, words...)...).Exits(0).Stdout, ":")
		return names
	}
	rig.Equal(t, "answer", offered("answer", ""), "日本語\tneed_input\n")
	rig.Equal(t, "send", offered("send", ""), thinking[:8]+"\trunning   touch pwned\n")
	rig.Equal(t, "--resume", offered("run", "--resume", "日"), "日本語\tneed_input\n")
	rig.Equal(t, "a second argument", offered("answer", "日本語", ""), "")
}
