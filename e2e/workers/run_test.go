package workers

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestRunEditsTheCheckoutAndReports(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(
		scripted.Tool("write", map[string]any{"file_path": "a.txt", "content": "one\n"}),
		scripted.Tool("edit", map[string]any{"file_path": "a.txt", "old_string": "one", "new_string": "two"}),
		scripted.Bash("cat a.txt"),
		scripted.Reply{Text: "all done", Usage: scripted.Usage{Input: 200, Cached: 800, Output: 7}})
	out := r.Troupe("run", "--label", "a b", w.Brief).Exits(0).Warns("started ", `label="a b"`).Stdout

	want := `^all done\nchanged: a.txt\nmodel: deepseek-official/deepseek-flash:high\ncost: unknown\nsession: session-[0-9a-f-]{36}\n$`
	if !regexp.MustCompile(want).MatchString(out) {
		t.Fatalf("stdout is %q", out)
	}
	rig.Equal(t, "the file", r.Read("a.txt"), "two\n")
	rig.Equal(t, "requests, with none for a title", len(w.Requests()), 4)
	r.Troupe("list").Exits(0).Prints("no active runs")
	r.Troupe("logs", "a b").Exits(0).Prints("director: "+w.Brief, "write a.txt", "+ one", "- one", "+ two",
		"$ cat a.txt", "| two", "worker: all done", "tokens: 200 in, 800 cached, 7 out", "completed")
}

func TestWorkersShareAHostButNotADirectory(t *testing.T) {
	first := rig.Shared(t)
	var pids []string
	var turns []rig.Turn
	projects := []*rig.Rig{first, first.Project().With("SHLVL", "7", "OLDPWD", "/"), first.Project()}
	first.Write(".env", "FROM_DOTENV=leaked\n")
	for i, r := range projects {
		r.Write("AGENTS.md", fmt.Sprintf("House rule %d.", i))
		w := r.Actor(scripted.Bash(`echo "$PWD [$FROM_DOTENV] slot=$TROUPE_SLOT"`))
		line := r.Troupe("spawn", w.Brief).Exits(0).Stdout
		pids = append(pids, regexp.MustCompile(`^started \S+ \(pid (\d+)\)\n$`).FindStringSubmatch(line)[1])
		turns = append(turns, w.Next())
	}
	rig.Equal(t, "hosts", len(slices.Compact(pids)), 1)
	slots := map[string]bool{}
	for i, turn := range turns {
		rig.Contains(t, turn.LastResult(), projects[i].Dir+" []")
		rig.Equal(t, "house rules", turn.Count("House rule"), 1)
		rig.Equal(t, "its own house rule", turn.Has(fmt.Sprintf("House rule %d.", i)), true)
		rig.Equal(t, "the system prompt", turn.System, turns[0].System)
		slots[strings.Split(turn.LastResult(), "slot=")[1]] = true
		turn.Reply(scripted.Say("ok"))
		projects[i].Troupe("wait").Exits(0).Prints("ok")
	}
	rig.Equal(t, "distinct slots", len(slots), len(turns))
}

func TestEachWorkerHasItsOwnShellsEnvironment(t *testing.T) {
	r := rig.Own(t)
	r.Configure("passEnv: [NPM_TOKEN]\n")
	for _, name := range []string{"first", "second"} {
		shell := r.With("PATH", "/"+name+":"+r.Env["PATH"], "DEEPSEEK_API_KEY", "sk-of-the-"+name,
			"NPM_TOKEN", "passed", "OTHER_TOKEN", "hidden",
			"GIT_CONFIG_COUNT", "1", "GIT_CONFIG_KEY_0", "a.b", "GIT_CONFIG_VALUE_0", name)
		w := r.Actor(scripted.Bash(`echo "${PATH%%:*} [$DEEPSEEK_API_KEY$OTHER_TOKEN] $NPM_TOKEN $(git config a.b)"`), scripted.Say("ok"))
		shell.Troupe("run", w.Brief).Exits(0)
		rig.Equal(t, "the key", w.Last().Key, "sk-of-the-"+name)
		rig.Contains(t, w.Last().LastResult(), "/"+name+" [] passed "+name)
	}
}

func TestRunsOverTheLimitQueueInOrder(t *testing.T) {
	r := rig.Own(t)
	r.Configure("workers: 1\n")
	first, dropped, last := r.Actor(), r.Actor(), r.Actor()
	r.Spawn(first.Brief)
	turn := first.Next()
	r.Troupe("spawn", "--label", "dropped", dropped.Brief).Exits(0).Prints("queued ", " label=dropped")
	id := r.Spawn(last.Brief)
	r.Troupe("list").Prints(id + " state=queued label=- model=default started=")
	r.Troupe("wait", id, "--timeout", "0").Exits(4).Prints("still running: " + id)
	r.Troupe("send", id, "also this").Exits(0).Prints("pending: ")

	r.Troupe("kill", "dropped").Exits(0).Prints("killed (was queued)")
	r.Troupe("run", "--resume", "dropped", "again").Exits(1).Warns("[resume_not_found]", "has no session to resume")
	rig.Equal(t, "requests while queued", len(last.Requests()), 0)

	turn.Reply(scripted.Say("first"))
	for turn = last.Next(); !turn.Has("also this"); turn = last.Next() {
		turn.Reply(scripted.Say("too early"))
	}
	turn.Reply(scripted.Say("last"))
	r.Troupe("wait").Exits(0).Prints("first")
	r.Troupe("wait").Exits(0).Prints("last")
	r.Troupe("wait").Exits(1).Warns("no active runs")
	rig.Equal(t, "requests of the killed run", len(dropped.Requests()), 0)
}

func TestWorkersCannotDelegate(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor(scripted.Tool("subagent", map[string]any{"prompt": "do it"}), scripted.Say("ok"))
	r.Troupe("run", w.Brief).Exits(0)
	rig.Equal(t, "lean tools", strings.Join(slices.Sorted(slices.Values(w.Last().Tools)), " "),
		"ask_director bash edit give_up glob grep job_kill job_output read write")
	rig.Contains(t, w.Last().LastResult(), "unknown tool")

	r.Configure("workerTools: full\n")
	w = r.Actor(scripted.Say("ok"))
	r.Troupe("run", w.Brief).Exits(0)
	tools := strings.Join(w.Last().Tools, " ")
	rig.Contains(t, tools, "todo_write", "web_search", "ask_director")
	rig.Lacks(t, tools, "agent", "workflow", "ralph", "goal", "send_message")
}

func TestLargeTextsArriveWhole(t *testing.T) {
	r := rig.Shared(t)
	result := strings.Repeat("résultat ", 50_000) + "end"
	w := r.Actor(scripted.Say(result))
	brief := w.Brief + strings.Repeat("{{x}} $(true) `a` \"é\"\u2028\r\n", 12_000)
	out := r.Pipe(brief, "run", "-").Exits(0).Stdout
	rig.Equal(t, "the brief arrived", slices.ContainsFunc(w.Last().Messages, func(m scripted.Message) bool { return m.Text == brief }), true)
	rig.Equal(t, "the result", strings.Split(out, "\n")[0], result)
	r.Pipe(strings.Repeat("x", 5<<20), "run", "-").Exits(1).Warns("[invalid_request]", "4 MiB")
}

func TestEnvelope(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Reply{Text: "a\x1b[2Jb", Usage: scripted.Usage{Input: 3, Cached: 2, Output: 1}})
	id := r.Spawn(w.Brief)
	got := r.Outcome(id[:8])
	rig.Equal(t, "the envelope", fmt.Sprint(got), fmt.Sprint(run.Envelope{
		V: 1, RunID: id, SessionID: got.SessionID, Status: "completed", Result: "a\x1b[2Jb",
		Model: run.Model{Provider: "deepseek-official", Name: "deepseek-flash", Effort: "high"},
		Usage: run.Usage{Input: 3, Cached: 2, Output: 1},
		Work:  run.Work{Notes: []string{"the worker called no tool"}},
	}))
	rig.Lacks(t, r.Troupe("wait", id).Exits(0).Stdout+r.Troupe("logs", id).Stdout, "\x1b")
	r.Troupe("list", "--all", "--json").Prints(`"runId":"`+id, `"state":"completed"`, `"label":""`)
	r.Project().Troupe("wait", id).Exits(1).Warns("belongs to the project in " + r.Dir)
}

func TestALabelIsHeldWhileItsWorkerIsLiveOrAsking(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	id := r.Spawn("--label", "one", w.Brief)
	r.Troupe("spawn", "--label", "one", "x").Exits(1).Warns("[label_in_use]", id)
	w.Next().Reply(rig.Ask("well?"))
	r.Troupe("wait", "one").Exits(3)
	r.Troupe("spawn", "--label", "one", "x").Exits(1).Warns("[label_in_use]", id)
	r.Troupe("kill", "one").Exits(0).Prints("killed (was need_input)")
	r.Troupe("answer", id, "late").Exits(1).Warns("has no open question")
	r.Troupe("run", "--label", "one", r.Actor(scripted.Say("new")).Brief).Exits(0)
	r.Troupe("wait", "one").Exits(0).Prints("new")
}

func TestUsageErrorsStartNothing(t *testing.T) {
	r := rig.Own(t)
	for _, args := range [][]string{
		{"run"}, {"run", "two", "words"}, {"run", "--timeout", "soon", "x"}, {"run", "--timeout", "0", "x"},
		{"kill"}, {"kill", "--all", "x"}, {"send", "x"}, {"rnu"}, {"daemon"}, {"daemon", "start"}, {"wait", ""},
	} {
		r.Troupe(args...).Exits(2).Warns("--help")
	}
	r.Troupe("daemon", "status").Exits(0).Prints("not running")
}

func TestSettingsErrorsNameFileLineAndKey(t *testing.T) {
	r := rig.Shared(t)
	path := r.Write(".troupe.yaml", "# ours\nmodxl: a/b\n")
	r.Troupe("run", "x").Exits(1).Warns("[invalid_request]", path+":2", "modxl", "model")
	r.Write(".troupe.yaml", "\ufeffmodel: deepseek-official/deepseek-v4-pro:low\r\n")
	r.Troupe("run", r.Actor(scripted.Say("ok")).Brief).Exits(0).Prints("model: deepseek-official/deepseek-v4-pro:low")
}
