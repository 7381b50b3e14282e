//go:build slow

package team

import (
	"fmt"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const withAgentTeams = `{"private": true, "dsh": {"profile": {"bundles":
	["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app", "@deepseek-ai/dsh-experimental-agent-team-profile"]}}}`

// isRefused sees a sub-agent's write and command fail, and lets it finish, since DSH starts no round until then.
func isRefused(r *rig.Rig, child *rig.Actor, l *lead) {
	last := child.Next()
	rig.Contains(r.T, last.Since(), "writes no code", "touch: cannot touch")
	last.Reply(scripted.Say("I cannot write."))
	l.until("I cannot write.")
}

// teammateScenario has a session start a teammate while it is solo, and then lead a team.
func teammateScenario(r *rig.Rig, s *session, l *lead) {
	t, teammate := r.T, r.Actor()
	start := func(name string) scripted.Reply {
		return scripted.Tool("spawn_teammate", args{"name": name, "description": "x", "prompt": teammate.Brief})
	}
	s.prompt(l.Brief)
	offers(t, l.receives(), map[string]bool{"spawn_teammate": true})
	rig.Contains(t, l.current.System, "spawn_teammate")
	l.does(start("early"), "call auto_team_score first")
	l.does(l.small(), solo)
	l.does(start("mate"), "mate")
	teammate.Next().Reply(scripted.Write("while-solo", "x"))
	held := teammate.Next()
	rig.Equal(t, "a solo session's teammate writes", r.Exists("while-solo"), true)
	r.Git("clean", "-fq")
	l.says("Done.")
	s.awaitIdle("Done.")

	s.command("/auto-team-reset now a large task")
	l.receives("now a large task")
	offers(t, l.does(l.large(), formed), map[string]bool{"spawn_teammate": false, "send_message": false, "dsh_spawn": true})
	rig.Lacks(t, l.current.System, "spawn_teammate")
	l.does(start("second"), "writes no code")
	l.does(scripted.Tool("send_message", args{"target": "mate", "message": "Write it."}), "writes no code")
	l.does(scripted.Tool("team_task_create", args{"subject": "Write it.", "description": "x"}), "writes no code")
	held.Reply(together(scripted.Write("code", "x"), scripted.Bash("touch code")))
	isRefused(r, teammate, l)
	rig.Equal(t, "changes", r.Git("status", "--porcelain"), "")
	l.does(scripted.Say("Thinking."), round)
	rig.Contains(t, string(l.current.Raw), reportIntro, "The team has started.")
	rig.Equal(t, "the reporter's tools", len(l.reporter.Last().Tools), 0)
	rig.Lacks(t, string(l.reporter.Last().Raw), "send_message", "Team Lead")
	l.finishes()
}

// One install and one `dsh web` serve these in turn, and that is then restarted with agentTeams.
func TestInDSHWeb(t *testing.T) {
	shell := usersDSH(t)
	installScenario(shell)
	w := startWeb(shell)
	w.Err.Await("auto-team loaded")
	inWeb := func(name, preset string, test func(*rig.Rig, *session, *lead)) {
		subtest(shell, name, func(r *rig.Rig) { test(r, w.session(r, preset), newLead(r)) })
	}

	inWeb("solo, a reset, and a team", "standard", func(r *rig.Rig, s *session, l *lead) {
		rig.Contains(r.T, s.command("/auto-team-reset lost"), `"error"`, "no auto-team score")
		s.prompt(l.Brief)
		l.receives()
		soloScenario(r, l)
		child := r.Actor()
		l.does(scripted.Tool("subagent", args{"description": "x", "prompt": child.Brief}), "started subagent")
		childTurn := child.Next()
		offers(r.T, childTurn.Request, map[string]bool{"auto_team_score": false, "write": true})
		l.says("Done.")
		s.awaitIdle("turn/end")
		r.Git("clean", "-fq")

		rig.Equal(r.T, "a silent reset", s.command("/auto-team-reset"), `{"kind":"success"}`)
		s.prompt("Now a large task.")
		l.receives("Now a large task.")
		l.does(l.large(), formed)
		noCodeScenario(r, l)
		for _, tool := range []string{"subagent", "subagent_fork", "workflow", "ralph", "send_message"} {
			l.does(scripted.Tool(tool, args{"description": "x", "prompt": "write"}), "writes no code")
		}
		childTurn.Reply(together(scripted.Write("code", "x"), scripted.Bash("touch code")))
		isRefused(r, child, l)
		s.command("/permission danger-full-access")
		l.does(scripted.Bash("touch code"))
		rig.Equal(r.T, "written", r.Exists("code"), false)
		idleScenario(l)
		rig.Contains(r.T, s.awaitIdle("two rounds in a row"), `"phase":"paused"`)

		s.command("/auto-team-reset a small thing")
		l.receives("a small thing")
		l.does(together(l.small(), scripted.Bash("touch code ../outside")), `{"decision":"solo","goal":"reused"}`)
		rig.Equal(r.T, "the earlier permissions", r.Exists("code") && r.Exists("../outside"), true)
		l.finishes()
	})
	inWeb("the user's goal lowers the threshold, in the ptc preset", "ptc", func(r *rig.Rig, s *session, l *lead) {
		s.command("/goal " + l.Brief)
		l.receives(round)
		l.does(l.score(3, 3, 3, 3, 3), `{"decision":"team","goal":"reused","reporter":"reporter"}`)
		offers(r.T, l.current.Request, map[string]bool{"run_code": false, "read": true})
		l.does(scripted.Tool("run_code", args{"code": "require('fs').writeFileSync('code', '')", "description": "x"}), "Error")
		l.finishes()
	})
	inWeb("a Lead knows the check, and waits for an answer", "standard", func(r *rig.Rig, s *session, l *lead) {
		r.Write(".troupe.yaml", "check: echo '{{.Dir}}'\n")
		s.prompt(l.Brief)
		l.receives()
		rig.Contains(r.T, l.does(l.large(), formed).System, "`echo '{{.Dir}}'`")
		l.does(scripted.Say("Thinking."), round)
		l.says("Which parser do you mean?")
		rig.Contains(r.T, s.awaitIdle("until you answer"), `"phase":"paused"`)
		s.prompt("The old one.")
		l.receives("The old one.")
		l.does(scripted.Say("Thinking."), round)
		l.finishes()
	})
	inWeb("the minimal preset's shell and editor are outside the sandbox", "minimal", func(r *rig.Rig, s *session, l *lead) {
		s.prompt(l.Brief)
		l.receives()
		l.does(scripted.Tool("bash", args{"command": "touch code"}), "call auto_team_score first")
		l.does(scripted.Tool("str_replace_editor", args{"command": "create", "path": r.Path("code"), "file_text": "x"}), "call auto_team_score first")
		l.does(scripted.Tool("str_replace_editor", args{"command": "view", "path": r.Path("README.md")}), "A project.")
		l.does(scripted.Say("No."), "Call auto_team_score now")
		l.does(l.small(), solo)
		l.says("Done.")
	})
	inWeb("the whole story", "standard", func(r *rig.Rig, s *session, l *lead) {
		r.Write(".troupe.yaml", fmt.Sprintf("check: %q", noBugs))
		r.Commit("Check")
		s.prompt(l.Brief)
		story(r, l)
		s.awaitIdle("All done.")
	})
	inWeb("a refused landing", "standard", func(r *rig.Rig, s *session, l *lead) {
		s.prompt(l.Brief)
		unlandedScenario(r, l)
	})
	inWeb("a reporter that cannot be made", "standard", func(r *rig.Rig, s *session, l *lead) {
		r.Write(".troupe.yaml", "team: {reportingProvider: nobody, reportingAgentName: herald, enforceLeadNoCode: false, threshold: 0.1}")
		s.prompt(l.Brief)
		l.receives()
		l.does(l.small(), `{"decision":"team","goal":"started"}`, "no reporter for now")
		r.Write(".troupe.yaml", "team: {reportingAgentName: herald, enforceLeadNoCode: false}")
		l.does(l.score(1, 1, 1, 1, 1), `{"decision":"team","goal":"started","reporter":"herald"}`)
		l.does(scripted.Write("code", "x"))
		rig.Equal(r.T, "written", r.Exists("code"), true)
		l.finishes()
	})

	inWeb("the day's budget", "standard", func(r *rig.Rig, s *session, l *lead) {
		r.Configure("budget: {day: 1}") // the workers above have spent it
		defer r.Configure("")
		s.prompt(l.Brief)
		l.receives()
		l.does(l.large(), formed)
		l.says("Thinking.")
		rig.Lacks(r.T, s.awaitIdle("`budget.day` is 1"), "Round: 1/")
	})

	r := shell.Project()
	s, l, first, second := w.session(r, "standard"), newLead(r), r.Actor(), r.Actor()
	s.prompt(l.Brief)
	l.receives()
	l.does(l.large(), formed)
	l.does(together(spawn("first", first), spawn("second", second)), "started")
	l.says("Waiting.")
	firstTurn, secondTurn := first.Next(), second.Next()
	s.call("session/cancel", request(args{"sessionId": s.id}))
	s.awaitIdle("")
	workersSession := rig.Decode[[]run.Run](r.Troupe("list", "--json"))[0].Session
	s.readsOnly(workersSession, "[part ", "a troupe worker's")
	firstTurn.Reply(scripted.Say("First result."))
	r.Troupe("logs", "-f", "first").Exits(0)
	kill(t, w.bridge(t))
	s.prompt("Go on.")
	l.receives("Go on.")
	l.until("⟨first⟩ finished: First result.")
	l.says("Waiting for the second.")

	w.stop().Exits(0)
	secondTurn.Reply(scripted.Say("Second result."))
	r.Troupe("logs", "-f", "second").Exits(0)
	r.Troupe("daemon", "stop").Exits(0)
	shell.Write(shell.Home+"/.dsh/profiles/web/package.json", withAgentTeams)
	w = startWeb(shell)
	s.web = w
	s.prompt("I am back.")
	back := l.receives()
	rig.Contains(t, back.System, policy)
	offers(t, back, map[string]bool{"dsh_spawn": true, "write": false})
	l.does(l.small(), formed)
	l.until("⟨second⟩ finished")
	l.finishes()
	s.awaitIdle("All done.")
	for _, once := range []string{"⟨first⟩ finished", "⟨second⟩ finished"} {
		rig.Equal(t, once, l.Last().Count(once), 1)
	}
	rig.Lacks(t, string(l.Last().Raw), "Round: 1/")

	inWeb("beside agentTeams", "standard", teammateScenario)

	s.readsOnly(workersSession, " result.", "a troupe worker's")
	inPlace := r.Actor(scripted.Say("Done."))
	s.id = rig.Decode[run.Envelope](r.Troupe("run", "--json", inPlace.Brief)).SessionID
	s.prompt("One more thing.")
	offers(t, inPlace.Next().Request, map[string]bool{"auto_team_score": false})
	rig.Lacks(t, s.web.stop().Stderr, "auto-team has left", "auto-team is off")
	// `dsh web` has moved the user's settings into the file that has troupe's row.
	left := uninstallScenario(shell)
	rig.Contains(t, left, "# mine", "# why", "maxTokens: 4321")
	rig.Lacks(t, left, "auto-team")
}
