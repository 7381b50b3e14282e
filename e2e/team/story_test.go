package team

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// noBugs is the story's check. Its last line must not hide its first.
const noBugs = "! grep -l BUG *.txt\ntrue"

// story has a Lead score, run three workers, answer one, wait out another's repair, pass on a report, land and complete its goal.
func story(r *rig.Rig, l *lead) {
	t := r.T
	asker := r.Actor(rig.Ask("Which colour?"), scripted.Write("colour.txt", "blue\n"), scripted.Say("Painted."))
	careless, follower := r.Actor(scripted.Write("sum.txt", "BUG\n"), scripted.Say("Summed.")), r.Actor()
	l.receives()
	l.does(l.large(), formed)
	l.does(together(
		scripted.Tool("dsh_spawn", args{"task": asker.Brief, "label": "asker", "worktree": false}),
		scripted.Tool("dsh_spawn", args{"task": follower.Brief, "label": "follower", "after": []string{"asker"}}),
	), "started", "queued")
	l.until("⟨asker⟩ asks: Which colour?")
	// No run can get on unaided, so the Lead is not left waiting.
	l.does(scripted.Say("Hmm."), round)
	l.completes("⟨asker⟩ has an open question", "⟨follower⟩ is queued")
	l.does(scripted.Tool("dsh_answer", args{"label": "asker", "answer": "Blue."}), "answered")
	l.until("⟨asker⟩ finished: Painted.")
	l.does(scripted.Tool("dsh_spawn", args{"task": careless.Brief, "label": "careless", "check": "test -s sum.txt"}), "started")
	l.says("Waiting.")

	repair := careless.Next()
	rig.Contains(t, repair.Since(), "sum.txt")
	follower.Next().Reply(scripted.Bash("cp colour.txt copy.txt"))
	follower.Next().Reply(scripted.Say("Copied."))
	l.receives("⟨follower⟩ finished: Copied.", "check passed")
	l.says("Waiting.")
	repair.Reply(scripted.Bash("echo 42 > sum.txt"))
	careless.Next().Reply(scripted.Say("Mended."))
	l.receives("⟨careless⟩ finished", "check passed")
	rig.Equal(t, "rounds", l.current.Count(round), 1)
	rig.Equal(t, "the checkout before the landing", r.Git("status", "--porcelain"), "")

	l.completes("merged work has not landed")
	l.does(scripted.Tool("dsh_diff", args{}), "3 files changed")
	l.does(scripted.Say("Reviewed."), round)
	rig.Contains(t, string(l.current.Raw), reportIntro, "careless (completed)", "merged, not yet landed")
	l.does(scripted.Tool("dsh_land", args{}), "landed ", " on main")
	l.finishes()
	rig.Equal(t, "the files", r.Read("colour.txt")+r.Read("copy.txt")+r.Read("sum.txt"), "blue\nblue\n42\n")
	for _, once := range []string{"⟨asker⟩ asks", "⟨asker⟩ finished", "⟨follower⟩ finished", "⟨careless⟩ finished"} {
		rig.Equal(t, once, l.Last().Count(once), 1)
	}
}

func TestTheWholeStoryInTheTerminal(t *testing.T) {
	r := rig.Shared(t)
	l := newLead(r)
	p := r.Background("team", "--check", noBugs, l.Brief)
	story(r, l)
	out := p.Wait().Exits(0).Prints("decision  team", "⟨asker⟩ asks: Which colour?", "report    News:", "the goal is complete",
		r.Git("rev-parse", "--short=8", "HEAD")+" ⟨careless⟩ sum.txt", "workers ")
	rig.Lacks(t, out.Stdout+out.Stderr, "No check is set", "lead      News:", "left ")
	r.Troupe("land", "--pr", "lead").Exits(1).Warns("main has no remote") // so it has found the team's branch
}

// unlandedScenario completes a goal whose merged work cannot land.
func unlandedScenario(r *rig.Rig, l *lead) {
	worker := r.Actor(scripted.Write("new.txt", "theirs\n"), scripted.Say("Written."))
	l.receives()
	l.does(l.large(), formed)
	l.does(spawn("w", worker), "started")
	l.until("⟨w⟩ finished")
	l.completes("merged work has not landed")
	r.Write("new.txt", "mine\n")
	l.does(scripted.Tool("dsh_land", args{}), "land_refused", "new.txt")
	l.finishes()
}

func TestDemo(t *testing.T) {
	rig.Shared(t).With("DEEPSEEK_API_KEY", "").Troupe("demo", "team").Exits(0).
		Prints("decision  team", "⟨clip⟩ asks", "Later: ", "report    ", "the goal is complete", "ok slug")
}
