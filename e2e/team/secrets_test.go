package team

import (
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestNoKeyReachesALeadOrItsReporter(t *testing.T) {
	r := own(t)
	r.Write(r.State("dsh/cordis.patch.yml"), "- id: session-persistence-jsonl\n  config: {root: !!js dshHomePath('sessions'), compression: none}\n")
	r.Write("config.txt", "key="+rig.Key+"\n")
	r.Write("AGENTS.md", "Call the API with "+rig.Key+"\n")
	r.Commit("Configure")
	// The test's worker knows the key, as a real one would if it had got round the mask.
	worker := r.Actor(scripted.Bash("cp config.txt copy.txt"), rig.Ask("Is it "+rig.Key+"?"), scripted.Say("Copied "+rig.Key))
	l := newLead(r)
	p := r.Background("team", "--check", "cat config.txt", l.Brief+" with "+rig.Key)
	const masked = "key=[redacted]"
	l.receives("] with [redacted]", "API with [redacted]")
	l.does(l.large(), formed)
	l.does(scripted.Tool("read", args{"file_path": "config.txt"}), masked)
	l.does(scripted.Tool("grep", args{"pattern": "key="}), masked)
	l.does(scripted.Bash("cat config.txt; env; git log -p"), masked)
	login := r.Write(r.Home+"/.aws/credentials", "dummy")
	l.does(scripted.Tool("read", args{"file_path": login}), "only the user can open")
	l.does(scripted.Bash("cat "+login), "only the user can open")
	l.does(scripted.Tool("dsh_spawn", args{"label": "w", "task": worker.Brief + "\nconfirmed: copy.txt"}), "started")
	l.until("⟨w⟩ asks: Is it [redacted]?")
	l.does(scripted.Tool("dsh_answer", args{"label": "w", "answer": "Yes."}), "answered")
	l.until("⟨w⟩ finished: Copied [redacted]")
	l.does(scripted.Tool("dsh_diff", args{}), masked)
	l.does(scripted.Say("Reviewed."), round)
	rig.Contains(t, string(l.reporter.Last().Raw), "Copied [redacted]")
	l.does(scripted.Tool("dsh_land", args{}), "landed ")
	l.finishes()
	rig.Lacks(t, p.Wait().Exits(0).Stdout, rig.Key)

	for _, request := range append(l.Requests(), l.reporter.Requests()...) {
		rig.Lacks(t, string(request.Raw), rig.Key)
	}
	// Sessions are stored by directory, and the worker's is its worktree.
	logs, err := filepath.Glob(r.State("dsh/sessions/*" + filepath.Base(r.Dir) + "--/*/*.jsonl"))
	rig.Must(t, err)
	rig.Equal(t, "the sessions of the Lead and the reporter", len(logs), 2)
	for _, log := range logs {
		rig.Contains(t, r.Read(log), "[redacted]")
		rig.Lacks(t, r.Read(log), rig.Key)
	}
}
