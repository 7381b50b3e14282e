//go:build slow

package team

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestASoloLeadThatOnlyWritesItsPlanStillWaitsForApproval(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "team: {enforceLeadNoCode: false}")
	l := newLead(r)
	term := r.Terminal("team", "--plan", "--decide", "SOLO", "--check", "test -e file", l.Brief)
	l.receives()
	term.Type("yes\n") // there is no plan yet
	term.Screen.Await("yes")
	r.Troupe("send", "lead", "yes").Exits(0)
	l.does(together(l.large(), scripted.Write("file", "x"), scripted.Bash("touch file")), solo, notApproved)
	l.does(scripted.Tool("propose_plan", args{"plan": []string{"a"}}), "plan must be a string")
	l.does(scripted.Say("I will write the file."), "Call propose_plan")
	l.says("As I said, I will write the file. Approved.")
	term.Screen.Await("Answer yes to approve")
	rig.Equal(t, "written early", r.Exists("file"), false)
	r.Write("README.md", "Edited while reading the plan.\n")
	term.Type("ok\n")
	rig.Contains(t, l.receives("ok").System, "`test -e file`")
	l.does(scripted.Bash("touch file; echo lost > README.md"))
	l.does(scripted.Say("Written. Anything else?"), "If the task needs the answer")
	l.says("Written.")
	term.Wait().Exits(0)
	restore := regexp.MustCompile(`git --git-dir.* -- `).FindString(r.Troupe("team", "--resume").Exits(0).Stdout)
	r.Start(r.Command("sh", "-c", restore+"README.md")).Wait().Exits(0)
	rig.Equal(t, "the restored file", r.Read("README.md"), "Edited while reading the plan.\n")

	// A further task needs a further plan.
	r.Troupe("team", "--resume", "--decide", "team").Exits(1).Warns("only with a message")
	p := r.Background("team", "--resume", "And another.")
	l.receives("And another.")
	l.does(scripted.Write("other", "x"), notApproved)
	l.current.reply <- scripted.Tool("ask_user", args{"question": "Is it Monday?"})
	p.Wait().Exits(3)
	r.Troupe("answer", "lead", "yes").Exits(0)
	l.receives("yes")
	l.does(scripted.Write("other", "x"), notApproved)
	l.current.reply <- propose("Write the other.")
	r.Troupe("wait", "lead").Exits(3)
	r.Troupe("answer", "lead", "yes").Exits(0)
	l.receives("yes")
	l.does(scripted.Write("other", "x"))
	l.says("Written.")
	r.Troupe("wait", "lead").Exits(0)
	rig.Equal(t, "written", r.Exists("other"), true)
}

func TestAPlanAndItsApprovalOutliveCrashesAndStops(t *testing.T) {
	r := own(t)
	l, worker := newLead(r), r.Actor()
	p := r.Background("team", "--plan", l.Brief)
	l.receives()
	l.does(l.large(), formed)
	kill(t, r.Status().PID)
	l.receives("You were stopped or interrupted")
	l.does(spawn("w", worker), notApproved)
	l.current.reply <- propose("One worker.")
	p.Wait().Exits(3)

	kill(t, r.Status().PID)
	asked := len(l.Requests())
	r.Troupe("team", "--resume").Exits(3).Prints("plan      One worker.")
	r.Troupe("kill", "lead").Exits(0)
	r.Troupe("team", "--resume").Exits(3).Prints("plan      One worker.")
	rig.Equal(t, "requests with no answer", len(l.Requests()), asked)

	p = r.Background("team", "--resume", "yes")
	l.receives("yes")
	kill(t, r.Status().PID)
	l.receives("You were stopped or interrupted")
	l.does(spawn("w", worker), "started")
	worker.Next()
	r.Troupe("kill", "lead").Exits(0)
	p.Wait().Exits(1)

	r.Background("team", "--resume", "--plan", "Think again.")
	l.receives("Think again.")
	l.does(scripted.Tool("dsh_spawn", args{"resumeFromRunId": "w"}), notApproved)
	r.Troupe("kill", "lead").Exits(0)
}

func TestALeadThatAsksInAMessageWaits(t *testing.T) {
	r := rig.Shared(t)
	l, worker, early := newLead(r), r.Actor(), r.Actor()
	p := r.Background("team", l.Brief)
	l.receives()
	l.says("Which parser do you mean?")
	p.Wait().Exits(3).Prints("Which parser do you mean?", "waits for your answer")

	p = r.Background("team", "--resume", "The old one.")
	l.receives("The old one.")
	l.does(l.large(), formed)
	l.does(spawn("w", worker), "started")
	working := worker.Next()
	l.says("Shall I keep the old API?\n\n- yes\n- no")
	p.Wait().Exits(3).Prints("Shall I keep the old API?")
	working.Reply(scripted.Say("Read."))
	r.Troupe("wait", "w").Exits(0)
	rig.Equal(t, "requests with no answer", len(l.turns), 0)

	p = r.Background("team", "--resume", "Keep it.")
	l.receives("Keep it.")
	l.until("⟨w⟩ finished")
	l.current.reply <- together(scripted.Tool("ask_user", args{"question": "One more?"}), spawn("early", early))
	rig.Lacks(t, p.Wait().Exits(3).Stdout, "⟨early⟩")

	p = r.Background("team", "--resume", "No.")
	l.receives("No.")
	l.does(scripted.Say("Thinking."), round)
	l.finishes()
	p.Wait().Exits(0)
	rig.Equal(t, "the early worker's requests", len(early.Requests()), 0)
}

func TestTheUsersDecisionHolds(t *testing.T) {
	r := rig.Shared(t)
	r.In(t.TempDir()).Troupe("team", "--decide", "team", "x").Exits(1).Warns("no team can form", "git init")
	l := newLead(r)
	p := r.Background("team", "--decide", "team", "--model", "deepseek-official/lead-model", l.Brief)
	l.receives()
	r.Troupe("team", "--resume", "--decide", "solo").Exits(1).Warns("stop it with Ctrl-C first")
	l.does(scripted.Say("No."), "Call auto_team_score now")
	l.does(scripted.Say("No."), "Call auto_team_score now")
	rig.Contains(t, l.does(scripted.Say("No."), "you lead a team").System, policy, "has no check")
	r.Troupe("kill", "lead").Exits(0)
	rig.Lacks(t, p.Wait().Exits(1).Warns("The Lead is deepseek-official/lead-model").Stderr, "workers' own")

	p = r.Background("team", "--resume", "--decide", "solo", "Do it yourself.")
	l.receives("Do it yourself.")
	l.does(together(l.large(), scripted.Write("file", "x")), `"decision":"solo"`)
	l.finishes()
	p.Wait().Exits(0).Prints("decision  solo, by --decide")
	rig.Equal(t, "written", r.Exists("file"), true)
}

func TestALeadReadsALargeFileToItsEnd(t *testing.T) {
	r := rig.Shared(t)
	l, worker := newLead(r), r.Actor(scripted.Bash("seq -f 'row %g' 3000 > rows.txt"), scripted.Say("Written."))
	r.Background("team", l.Brief)
	l.receives()
	l.does(l.large(), formed)
	l.does(spawn("w", worker), "started")
	l.until("⟨w⟩ finished")
	var read string
	for page := 1; !strings.Contains(read, "(the end of the patch)"); page++ {
		read += l.does(scripted.Tool("dsh_diff", args{"path": "rows.txt", "page": fmt.Sprint(page)}), "+row").LastResult()
	}
	rig.Equal(t, "rows", len(regexp.MustCompile(`(?m)^  \+row \d+$`).FindAllString(read, -1)), 3000)
	l.does(scripted.Tool("dsh_diff", args{"page": 99}), "there is no page 99")
	l.does(scripted.Tool("dsh_diff", args{"page": 1e30}), "over the limit")
	l.does(scripted.Tool("dsh_diff", args{"page": -1}), "1 or more")
	r.Troupe("kill", "lead").Exits(0)
}

func TestALeadsShellHasTempFilesButNotTheCheckout(t *testing.T) {
	for _, sandbox := range []string{"workspace", "off"} {
		t.Run("sandbox "+sandbox, func(t *testing.T) {
			r := own(t)
			r.Write("build/kept", "")
			r.Commit("Add a directory")
			r.Configure(fmt.Sprintf("sandbox: %s\nwritable: [%q]", sandbox, r.Path("build")))
			l := newLead(r)
			r.Background("team", l.Brief)
			l.receives()
			l.does(l.large(), formed)
			l.does(scripted.Bash(`touch new build/new .git/new; echo x >> README.md; rm build/kept
				d=$(mktemp -d) && cp -a . "$d" && (cd "$d" && touch new && echo "copy $((1+1))"); ln -s "$PWD/README.md" "$d/link"; echo x > "$d/link"; rm -rf "$d"
				mkdir -p "$GOCACHE" && touch "$GOCACHE/file" && echo "cache $((1+1))"`), "copy 2", "cache 2")
			rig.Equal(t, "changes", r.Git("status", "--porcelain"), "")
			rig.Equal(t, "a file in .git", r.Exists(".git/new"), false)
			r.Troupe("kill", "lead").Exits(0)
		})
	}
}
