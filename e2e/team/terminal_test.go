package team

import (
	"regexp"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestSoloWithoutATerminal(t *testing.T) {
	r := rig.Shared(t)
	r.Troupe("team", "--resume").Exits(1).Warns("resume_not_found", "has had no team")
	r.Troupe("team", " ").Exits(1).Warns("is empty")
	r.Troupe("team").Exits(2)
	r.Troupe("team", "--check", "", "x").Exits(2)
	r.Troupe("team", "--check", " ", "x").Exits(1).Warns("must be a shell command")
	r.Troupe("team", "--check", "echo "+rig.Key, "x").Exits(1).Warns("holds a provider key")
	l := newLead(r)
	p := r.Background("team", "--model", "deepseek-official/lead-model:low", l.Brief)
	first := l.receives()
	rig.Equal(t, "model", first.Model+":"+first.Effort, "lead-model:low")
	soloScenario(r, l)
	r.Troupe("team", "another").Exits(1).Warns("already at work")
	l.current.reply <- scripted.Tool("ask_user", args{"question": "Tabs or spaces?"})
	p.Wait().Exits(3).Prints("decision  solo", "lead asks Tabs or spaces?").Warns("No check is set", "--resume ANSWER")

	p = r.Background("team", "--resume", "Tabs.")
	l.receives("Tabs.")
	l.says("Done \x1b[2J it.\nresult    forged")
	out := p.Wait().Exits(0).Prints("decision  solo", "you       Tabs.", "it.\n          result    forged", "result    done", "tokens").Stdout
	rig.Lacks(t, out, "\x1b")
	r.Write("README.md", "overwritten")
	restore := regexp.MustCompile(`git --git-dir.* -- `).FindString(out)
	r.Start(r.Command("sh", "-c", restore+"README.md")).Wait().Exits(0)
	rig.Equal(t, "the restored file", r.Read("README.md"), "A project.\n")
	rig.Equal(t, "the replay", r.Troupe("team", "--resume").Exits(0).Stdout, out)
}

func TestNoTeamOutsideGitThenNoScoreThenAFailure(t *testing.T) {
	r := rig.Shared(t).In(t.TempDir())
	l := newLead(r)
	p := r.Background("team", l.Brief)
	l.receives()
	l.does(l.large(), solo, "git repository")
	l.current.reply <- scripted.Fail(401, "bad key "+rig.Key)
	rig.Lacks(t, p.Wait().Exits(1).Prints("No team can form", "error [model_error]", "result    failed").Stdout, rig.Key)

	p = r.Background("team", "--resume", "--check", "test -e file", "/auto-team-reset  try again")
	rig.Lacks(t, l.receives("try again").Since(), "reset  try again")
	unscoredScenario(r, l)
	l.says("Done.")
	p.Wait().Exits(0).Prints("was not scored", "checking: test -e file")
}

func TestTeamInATerminal(t *testing.T) {
	r := rig.Shared(t)
	l := newLead(r)
	term := r.Terminal("team", l.Brief)
	l.receives()
	term.Type("/auto-team-reset\n")
	term.Screen.Await("no auto-team score")
	l.does(l.large(), formed)
	noCodeScenario(r, l)
	l.does(scripted.Tool("str_replace_editor", args{"command": "create", "path": r.Path("code"), "file_text": "x"}), "writes no code")

	worker := r.Actor()
	l.does(spawn("slow", worker), "started")
	l.says("Waiting.")
	worker.Next()
	term.Type("How is it going?\n")
	rig.Lacks(t, l.receives("How is it going?").Since(), round)
	l.completes("not complete yet", "⟨slow⟩ is running")
	l.says("Waiting.")
	term.Screen.Await("The team has started.")
	term.Type("\x03")
	term.Wait().Exits(1)
	term.Screen.Await("stopped; `troupe team --resume")
	r.Troupe("list").Prints("state=killed")

	p := r.Background("team", "--resume", "--check", "test ! -e BUG")
	rig.Contains(t, l.receives("You were stopped").System, policy)
	l.until("⟨slow⟩ killed")
	l.does(scripted.Tool("dsh_spawn", args{"task": "Go on.", "resumeFromRunId": "slow", "check": "test -e README.md"}), "started")
	resumed := worker.Next()
	rig.Contains(t, string(resumed.Raw), "`test ! -e BUG` passes", "`test -e README.md` passes")
	resumed.Reply(scripted.Say("Nothing needed changing."))
	l.until("⟨slow⟩ finished")
	idleScenario(l)
	p.Wait().Exits(1).Prints("report    The team has started.", "two rounds in a row", "result    paused")

	p = r.Background("team", "--resume", "/auto-team-reset go on")
	offers(t, l.receives("go on"), map[string]bool{"dsh_spawn": false, "write": true})
	l.does(l.large(), `{"decision":"team","goal":"reused","reporter":"reporter"}`)
	l.does(scripted.Say("Thinking."), round)
	l.finishes()
	p.Wait().Exits(0).Prints("the goal is complete")
	rig.Equal(t, "reporters", l.reporter.Last().Count("You write progress updates"), 1)
	rig.Equal(t, "the reporter's tools", len(l.reporter.Last().Tools), 0)
	rig.Equal(t, "the reporter's steps", l.reporter.Last().Step(), len(l.reporter.Requests())-1)
}

func TestSoloWorkThatFailsTheUsersCheckIsNoSuccess(t *testing.T) {
	r := rig.Shared(t)
	l := newLead(r)
	p := r.Background("team", "--check", noBugs, l.Brief)
	l.receives()
	l.does(together(l.small(), scripted.Write("sum.txt", "BUG\n")), solo)
	l.says("All is well.")
	p.Wait().Exits(1).Prints("error [check_failed]", "sum.txt", "result    failed")
	rig.Equal(t, "the work", r.Read("sum.txt"), "BUG\n")
}

func TestSoloWorkMustPassTheProjectsCheck(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "check: test -e README.md && test ! -e BUG\n")
	r.Write("sub/file", "")
	r.Commit("Add a check")
	work := func(in *rig.Rig, command string) rig.Result {
		l := newLead(in)
		p := in.Background("team", l.Brief)
		l.receives()
		l.does(together(l.small(), scripted.Bash(command)), solo)
		l.says("All is well.")
		return p.Wait()
	}
	work(r.In("sub"), "touch fine").Exits(0).Prints("checking: test -e README.md")
	work(r, "touch BUG").Exits(1).Prints("error [check_failed]", "test ! -e BUG")
	rig.Lacks(t, work(r, "cat README.md").Exits(0).Stdout, "checking:")
}
