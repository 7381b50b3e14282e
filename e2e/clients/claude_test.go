//go:build slow

package clients

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
	"troupe/internal/tools"
)

func installedClaude(t *testing.T) (*rig.Rig, *model) {
	r := withClaude(t)
	r.Troupe("install", "claude", "--allow").Exits(0)
	return r, newModel(r, tools.ClaudePrefix)
}

func TestClaudeCodeOnATerminalIsWokenAlsoAfterAResume(t *testing.T) {
	r, m := installedClaude(t)
	early, late, left := r.Actor(), r.Actor(), r.Actor()
	term := onTerminal(r, claude(r, m.brief))
	m.next()
	m.spawn("early", early)
	m.spawn("late", late)
	m.spawn("left", left)
	m.endTurn()
	term.shows("That is all for now.")
	finish(r, early, "early", "the first result")
	rig.Contains(t, m.woken(), "⟨early⟩ finished: the first result")
	m.answer <- scripted.Say("Goodbye.")
	term.shows("Goodbye.")
	term.enter("/exit")
	term.Wait().Exits(0)

	// Nobody types anything.
	term = onTerminal(r, claude(r, "--continue"))
	term.shows("Goodbye.")
	finish(r, late, "late", "the second result")
	rig.Contains(t, m.woken(), "⟨late⟩ finished: the second result")
	m.hasOnce("the first result")
	m.hasOnce("the second result")
	m.answer <- scripted.Say("One is left.")
	term.shows("One is left.")

	// A new conversation gets no outcome of the old one's, and is told of its work.
	fresh := newModel(r, tools.ClaudePrefix)
	term.enter("/clear")
	term.enter(fresh.brief)
	fresh.next()
	fresh.awaitLeft()
	finish(r, left, "left", "the third result")
	told := fresh.call("dsh_wait", nil)
	rig.Contains(t, told, "a director that has gone left these", "label=left")
	rig.Lacks(t, told, "the third result")
	rig.Contains(t, fresh.call("dsh_wait", object{"runId": "left"}), "the third result")
	term.hangUp()
	m.isQuiet()
}

// From the background, the worker's words would come in the user's role.
func TestAWaitEndsBeforeClaudeCodeMovesItToTheBackground(t *testing.T) {
	r, m := installedClaude(t)
	w := r.Actor()
	term := onTerminal(r, claude(r.With("CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS", "20000"), m.brief))
	m.next()
	m.call("dsh_spawn", object{"label": "w", "task": w.Brief})
	working := w.Next()
	waited := m.call("dsh_wait", nil)
	for strings.Contains(waited, "earlier") { // the spawn was slow
		waited = m.call("dsh_wait", nil)
	}
	rig.Contains(t, waited, "still running: ", tools.NoNeedToWait)
	m.endTurn()
	working.Reply(scripted.Say("the result"))
	rig.Contains(t, m.woken(), "⟨w⟩ finished: the result")
	term.hangUp()
}

func TestClaudeCodesSubAgentIsADirectorOfItsOwn(t *testing.T) {
	r, m := installedClaude(t)
	helper, w, helpers := newModel(r, tools.ClaudePrefix), r.Actor(), r.Actor()
	p := r.Start(claude(r, "-p", m.brief))
	m.next()
	m.spawn("w", w)
	m.answer <- scripted.Tool("Agent", object{"description": "Look", "prompt": helper.brief, "subagent_type": "general-purpose", "run_in_background": false})
	helper.next()
	finish(r, w, "w", "for the main agent")
	rig.Contains(t, helper.call("dsh_wait", nil), "no active runs")
	rig.Contains(t, helper.spawn("helpers", helpers), tools.Unwakeable)
	helper.endTurn()
	m.next()
	rig.Lacks(t, m.call("dsh_list", nil), "owner=gone")
	m.hasOnce("for the main agent")
	m.endTurn()
	helpers.Next().Reply(scripted.Say("inherited"))
	rig.Contains(t, m.woken(), "⟨helpers⟩ finished: inherited")
	m.endTurn()
	p.Wait().Exits(0)
	m.isQuiet()
}

func TestAnOutcomeThatClaudeCodeDidNotRecordIsSentAgain(t *testing.T) {
	r, m := installedClaude(t)
	// A hook of the user's replaces the first result of a wait.
	hook := r.Write(r.Home+"/hook", `#!/bin/sh
mkdir "$HOME/dropped" 2>/dev/null || exit 0
echo '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedMCPToolOutput": "nothing here"}}'
`)
	r.Write(r.Home+"/.claude/settings.json", fmt.Sprintf(`{"hooks": {"PostToolUse": [{"matcher": ".*dsh_wait", "hooks": [{"type": "command", "command": %q}]}]}}`, hook))
	w := r.Actor()
	p := r.Start(claude(r, "-p", m.brief))
	m.next()
	m.spawn("w", w)
	finish(r, w, "w", "at the second try")
	rig.Contains(t, m.call("dsh_wait", nil), "nothing here")
	m.endTurn()
	m.woken()
	m.hasOnce("at the second try")
	m.endTurn()
	p.Wait().Exits(0)
	m.isQuiet()
}

func TestWorkersFollowClaudeCodeIntoAWorktree(t *testing.T) {
	r, m := installedClaude(t)
	p := r.Start(claude(r, "-p", m.brief, "--allowedTools", "EnterWorktree"))
	m.next()
	m.call("dsh_list", nil)
	m.do(scripted.Tool("EnterWorktree", object{"name": "side"}))
	rig.Contains(t, m.call("dsh_task", object{"task": r.Actor(scripted.Bash("touch made"), scripted.Say("made it")).Brief}), "made it")
	rig.Equal(t, "work in the worktree", r.Exists(".claude/worktrees/side/made"), true)
	rig.Equal(t, "work in the checkout", r.Exists("made"), false)
	m.endTurn()
	p.Wait().Exits(0)
	m.isQuiet()
}

func TestClaudeCodeIsWokenOftenButNotForEver(t *testing.T) {
	r, m := installedClaude(t)
	p := r.Start(claude(r, "-p", m.brief))
	m.next()
	// Claude Code limits how often in a row a hook may keep it going.
	for i := range 12 {
		w := r.Actor()
		m.spawn(fmt.Sprint("w", i), w)
		m.endTurn()
		w.Next().Reply(scripted.Say("done"))
		rig.Contains(t, m.woken(), fmt.Sprintf("⟨w%d⟩ finished", i))
	}
	ignored := r.Actor()
	m.spawn("ignored", ignored)
	m.endTurn()
	ignored.Next().Reply(scripted.Say("never read"))
	for range 2 {
		rig.Contains(t, m.next(), tools.News(1))
		m.endTurn()
	}
	p.Wait().Exits(0)
	m.isQuiet()
	r.Troupe("list").Prints("ignored")
}

func TestClaudeCodeIsWokenAfterATurnThatFailed(t *testing.T) {
	r, m := installedClaude(t)
	w := r.Actor()
	term := onTerminal(r, claude(r.With("CLAUDE_CODE_MAX_RETRIES", "0"), m.brief))
	m.next()
	m.spawn("w", w)
	m.answer <- scripted.Fail(http.StatusNotImplemented, "the service broke")
	term.shows("the service broke")
	finish(r, w, "w", "after the failure")
	rig.Contains(t, m.woken(), "after the failure")
	term.hangUp()
}

func TestClaudeCodeWaitsOutANewDaemon(t *testing.T) {
	r, m := installedClaude(t)
	w := r.Actor()
	p := r.Start(claude(r, "-p", m.brief))
	m.next()
	m.spawn("w", w)
	w.Next()
	m.endTurn()
	r.Troupe("daemon", "stop").Exits(0)
	w.Next().Reply(scripted.Say("after the restart"))
	rig.Contains(t, m.woken(), "⟨w⟩ finished: after the restart")
	m.endTurn()
	p.Wait().Exits(0)
}

func TestWithoutAllowClaudeCodeRunsOnlyTheReadOnlyTools(t *testing.T) {
	r := withClaude(t)
	r.Troupe("install", "claude").Exits(0)
	m := newModel(r, tools.ClaudePrefix)
	p := r.Start(claude(r, "-p", m.brief))
	m.next()
	rig.Contains(t, m.call("dsh_spawn", object{"task": "anything"}), "permission")
	rig.Contains(t, m.call("dsh_list", nil), "no active runs")
	m.endTurn()
	p.Wait().Exits(0)

	r.Troupe("uninstall", "claude").Exits(0)
	p = r.Start(claude(r, "-p", m.brief))
	m.next()
	rig.Lacks(t, string(m.Raw), "dsh_spawn")
	m.endTurn()
	p.Wait().Exits(0)
}

func TestClaudeCodeIsRemindedOfItsWorkersAfterCompacting(t *testing.T) {
	r, m := installedClaude(t)
	w := r.Actor()
	term := onTerminal(r, claude(r, m.brief))
	m.next()
	m.spawn("w", w)
	m.endTurn()
	term.shows("That is all for now.")
	term.enter("/compact")
	m.next()
	m.answer <- scripted.Say("<summary>" + m.brief + "</summary>")
	term.shows("Compacted")
	finish(r, w, "w", "after the summary")
	rig.Contains(t, m.woken(), "after the summary")
	rig.Contains(t, string(m.Raw), "Your DSH workers when this conversation was last compacted")
	term.hangUp()
}
