package team

import (
	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// Scenarios that go the same way in the terminal and in DSH's web app. Each starts at a request that has been received.

// soloScenario ends with the turn open.
func soloScenario(r *rig.Rig, l *lead) {
	t := r.T
	rig.Contains(t, l.current.System, "auto_team_score")
	offers(t, l.current.Request, map[string]bool{"auto_team_score": true, "write": true, "dsh_spawn": false})
	l.does(together(scripted.Tool("read", args{"file_path": "README.md"}), scripted.Bash("git log --format=%s; touch by-shell")),
		"A project.", "Start", "by-shell")
	l.does(scripted.Tool("create_goal", args{"objective": "my own"}), "call auto_team_score first")
	l.does(l.score(9, 1, 1, 1, 1), "scope must be an integer from 1 to 5, not 9")
	plain := l.does(together(scripted.Write("early", "x"), l.small(), scripted.Write("late", "x"), scripted.Bash("touch late-by-shell")),
		"call auto_team_score first", solo)
	for file, want := range map[string]bool{"by-shell": false, "early": false, "late": true, "late-by-shell": true} {
		rig.Equal(t, file, r.Exists(file), want)
	}
	rig.Lacks(t, plain.System, "auto_team_score", policy)
	offers(t, plain, map[string]bool{"auto_team_score": false, "write": true, "dsh_spawn": false})
	l.does(l.score(5, 5, 5, 5, 5), solo)
}

// noCodeScenario has a Lead try every way to a file.
func noCodeScenario(r *rig.Rig, l *lead) {
	t := r.T
	rig.Contains(t, l.current.System, policy)
	rig.Lacks(t, string(l.current.Raw), "0.55", "threshold", "weight")
	offers(t, l.current.Request, map[string]bool{"dsh_spawn": true, "dsh_task": false, "read": true, "bash": true, "write": false, "subagent": false})
	const refused = "the Lead writes no code"
	l.does(scripted.Write("code", "x"), refused)
	l.does(scripted.Tool("edit", args{"file_path": "README.md", "old_string": "A", "new_string": "B"}), refused)
	l.does(scripted.Tool("bash", args{"command": "touch code", "description": "x", "sandbox_permissions": "workspace-write", "justification": "x"}), refused)
	l.does(scripted.Bash("touch code; git commit --allow-empty -m x; git log --format=subject:%s"), "subject:Start")
	l.does(scripted.Tool("grep", args{"pattern": "project"}), "README.md")
	rig.Equal(t, "changes", r.Git("status", "--porcelain")+r.Git("log", "--format=%s"), "Start")
}

// unscoredScenario ends with the turn open.
func unscoredScenario(r *rig.Rig, l *lead) {
	l.does(scripted.Write("file", "x"), "call auto_team_score first")
	l.does(scripted.Say("No."), "Call auto_team_score now")
	l.does(scripted.Say("No."), "Call auto_team_score now")
	l.does(scripted.Say("No."), "goes on solo", "no longer refused")
	l.does(scripted.Write("file", "x"))
	rig.Equal(r.T, "written", r.Exists("file"), true)
}

// idleScenario ends the turn, and has the goal paused.
func idleScenario(l *lead) {
	l.does(scripted.Say("Thinking."), round, "Round: 1/")
	l.does(scripted.Say("Thinking."), round, "Round: 2/")
	l.does(scripted.Tool("dsh_list", args{}), "no active runs")
	l.does(scripted.Say("Thinking."), round, "Round: 3/")
	l.does(scripted.Say("Thinking."), round, "Round: 4/")
	l.says("Thinking.")
}
