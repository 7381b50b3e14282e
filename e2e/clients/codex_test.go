//go:build slow

package clients

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/install"
	"troupe/internal/scripted"
	"troupe/internal/tools"
)

func script(code string) scripted.Reply {
	return scripted.Reply{Calls: []scripted.Call{{Name: "exec", RawArgs: code}}}
}

// withDaemon has the daemon that a terminal starts stopped at the end.
func withDaemon(t *testing.T) *rig.Rig {
	r := withCodex(t)
	r.Troupe("install", "codex", "--allow").Exits(0)
	t.Cleanup(func() { r.Start(codex(r, "app-server", "daemon", "stop")).Wait().Exits(0) })
	return r
}

func TestEachTerminalOfCodexHasItsOwnWorkersAndEnvironment(t *testing.T) {
	r := withDaemon(t)
	keys := []string{"sk-first-0123456789abcdef", "sk-second-0123456789abcdef"}
	var models []*model
	var workers []*rig.Actor
	for _, key := range keys {
		m := newModel(r, codexPrefix)
		onTerminal(r, codex(r.With("DEEPSEEK_API_KEY", key), m.brief))
		m.next()
		models, workers = append(models, m), append(workers, r.Actor())
	}
	for i, m := range models {
		m.spawn(fmt.Sprint("w", i), workers[i])
		m.endTurn()
	}
	for i, m := range models {
		turn := workers[i].Next()
		rig.Equal(t, "the worker's key", turn.Key, keys[i])
		turn.Reply(scripted.Say(fmt.Sprint("result ", i)))
		rig.Contains(t, m.woken(), fmt.Sprint("finished: result ", i))
		rig.Lacks(t, string(m.Raw), fmt.Sprint("result ", 1-i))
		m.endTurn()
	}
}

func TestAResumedCodexIsWokenBeforeItsFirstCall(t *testing.T) {
	r := withDaemon(t)
	m, other, w := newModel(r, codexPrefix), newModel(r, codexPrefix), r.Actor()
	// A daemon that knows the tools from another thread would put off starting the server.
	onTerminal(r, codex(r, other.brief))
	other.next()
	other.call("dsh_list", nil)
	other.endTurn()
	first := onTerminal(r, codex(r, "--no-daemon", m.brief))
	m.next()
	m.spawn("w", w)
	m.endTurn()
	first.shows("Worked for")
	first.enter("/quit")
	first.Wait().Exits(0)

	const key = "sk-resumed-0123456789abcdef"
	onTerminal(r, codex(r.With("DEEPSEEK_API_KEY", key), "resume", "--last")).shows("That is all for now.")
	finish(r, w, "w", "while nobody typed")
	rig.Contains(t, m.woken(), "⟨w⟩ finished: while nobody typed")
	later := r.Actor()
	m.spawn("later", later)
	rig.Equal(t, "a new worker's key", later.Next().Key, key)
	other.isQuiet()
}

func TestAThreadThatIsQuitLeavesItsWorkThoughItsServerStays(t *testing.T) {
	r := withDaemon(t)
	stays, quits, w := newModel(r, codexPrefix), newModel(r, codexPrefix), r.Actor()
	onTerminal(r, codex(r, stays.brief))
	stays.next()
	term := onTerminal(r, codex(r, quits.brief))
	quits.next()
	quits.spawn("w", w)
	quits.endTurn()
	term.shows("Worked for")
	term.hangUp()
	finish(r, w, "w", "for nobody")
	for expired := time.Now().Add(rig.Patience); !strings.Contains(stays.call("dsh_list", nil), "owner=gone") && time.Now().Before(expired); {
		stays.do(scripted.Tool("clock.sleep", object{"duration_ms": 5000}))
	}
	rig.Contains(t, stays.call("dsh_wait", object{"runId": "w"}), "for nobody")
	quits.isQuiet()
}

func TestEscInCodexLeavesTheRunAndItsOutcome(t *testing.T) {
	r := withDaemon(t)
	m, w := newModel(r, codexPrefix), r.Actor()
	term := onTerminal(r, codex(r, m.brief))
	m.next()
	m.spawn("w", w)
	m.answer <- scripted.Tool(codexPrefix+"dsh_wait", nil)
	term.shows("dsh_wait")
	term.press("\x1b")
	term.shows("interrupted")
	finish(r, w, "w", "after the escape")
	term.enter("carry on")
	rig.Lacks(t, m.next(), tools.News(1))
	m.endTurn()
	rig.Contains(t, m.woken(), "after the escape")
	m.hasOnce("after the escape")
}

func TestAnOutcomeThatAScriptOfCodexDropsIsSentAgain(t *testing.T) {
	r := withCodex(t)
	// A table of the user's own leaves the tools inside scripts.
	config := r.Home + "/.codex/config.toml"
	r.Write(config, r.Read(config)+`[mcp_servers.troupe]
command = "troupe"
args = ["mcp", "--max-wait", "30m"]
tool_timeout_sec = 1830
env_vars = ["DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL", "XDG_CACHE_HOME", "GORACE", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"]
default_tools_approval_mode = "approve"
`)
	m, unprinted, abandoned := newModel(r, codexPrefix), r.Actor(), r.Actor()
	term := onTerminal(r, codex(r, "--no-daemon", m.brief))
	const wait = "await tools.mcp__troupe__dsh_wait({})"
	spawn := func(label string, w *rig.Actor) {
		rig.Contains(t, m.do(script(fmt.Sprintf("// @exec: {\"yield_time_ms\": 200000}\ntext(await tools.mcp__troupe__dsh_spawn({label: %q, task: %q}))", label, w.Brief))), "label="+label)
	}
	readAgain := func(words string) {
		rig.Contains(t, m.next(), tools.News(1))
		rig.Lacks(t, string(m.Raw), words)
		m.do(script("text(" + wait + ")"))
		m.hasOnce(words)
	}
	m.next()
	spawn("unprinted", unprinted)
	finish(r, unprinted, "unprinted", "never printed")
	m.do(script(wait))
	m.endTurn()
	readAgain("never printed")

	spawn("abandoned", abandoned)
	rig.Contains(t, m.do(script("// @exec: {\"yield_time_ms\": 1000}\ntext("+wait+")")), "cell")
	m.answer <- scripted.Say("I leave the cell.")
	term.shows("I leave the cell.")
	finish(r, abandoned, "abandoned", "into the cell")
	readAgain("into the cell")
	m.hasOnce("never printed")
	term.hangUp()
}

func TestCodexsSubAgentIsADirectorOfItsOwn(t *testing.T) {
	r := withCodex(t)
	r.Troupe("install", "codex", "--allow").Exits(0)
	m, helper, w := newModel(r, codexPrefix), newModel(r, codexPrefix), r.Actor()
	p := r.Start(codex(r, "exec", m.brief))
	m.next()
	m.spawn("w", w)
	m.do(scripted.Tool("collaboration.spawn_agent", object{"task_name": "look", "message": helper.brief, "fork_turns": "none"}))
	helper.next()
	finish(r, w, "w", "for the main agent")
	rig.Contains(t, helper.call("dsh_wait", nil), "no active runs")
	rig.Contains(t, helper.spawn("helpers", r.Actor()), tools.Unwakeable)
	helper.endTurn()
	m.awaitLeft()
	m.hasOnce("for the main agent")
	m.endTurn()
	p.Wait().Exits(0)
}

func TestWithoutAllowCodexRunsOnlyTheReadOnlyToolsAndTroupeWait(t *testing.T) {
	r := withCodex(t)
	r.Troupe("install", "codex").Exits(0)
	m := newModel(r, codexPrefix)
	r.Troupe("run", "--label", "w", r.Actor(scripted.Say("the shell's result")).Brief).Exits(0)
	shellWait := script(`text(await tools.exec_command({cmd: "troupe wait w", login: false, yield_time_ms: 25000}))`)
	p := r.Start(codex(r, "exec", m.brief))
	m.next()
	rig.Contains(t, m.call("dsh_spawn", object{"task": "anything"}), "approval")
	rig.Contains(t, m.call("dsh_list", nil), "no active runs")
	rig.Contains(t, m.do(shellWait), "the shell's result")
	m.endTurn()
	p.Wait().Exits(0)

	rig.Contains(t, r.Read(r.Home+"/.codex/rules/troupe.rules"), install.CodexRule)
	rig.Must(t, os.Remove(r.Home+"/.codex/rules/troupe.rules"))
	p = r.Start(codex(r, "exec", m.brief))
	m.next()
	rig.Contains(t, m.do(shellWait), "Codex's sandbox keeps this command", "prefix_rule")
	m.endTurn()
	p.Wait().Exits(0)

	// Codex rewrites the table when it adds another.
	r.Start(codex(r, "mcp", "add", "other", "--", "true")).Wait().Exits(0)
	r.Troupe("install", "codex", "--allow").Exits(0)
	r.Start(codex(r, "mcp", "list")).Wait().Exits(0).Prints("troupe", "other")
	r.Troupe("uninstall", "codex").Exits(0)
	rig.Lacks(t, r.Start(codex(r, "mcp", "list")).Wait().Exits(0).Prints("other").Stdout, "troupe")
}
