package simulation

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/store"
)

var cheap = run.Model{Provider: "p", Name: "cheap"}

// firstTest starts the name of a test that came first. Its content names the file without which it fails.
const firstTest = "tests/"

func (w *world) pickLineup(o *run.Options) {
	o.Escalate = pick(w, nil, nil, []string{"p/strong"}, []string{"p/cheap", "p/strong"})
	o.Review = pick(w, "", "", "p/strong")
	if w.oneIn(4) {
		o.TestsFirst = new(true)
	}
}

func (f files) failsFirstTest() bool {
	for name, needed := range f {
		if strings.HasPrefix(name, firstTest) && f[needed] == "" {
			return true
		}
	}
	return false
}

func (n *fakeNode) Reset(_ context.Context, base, head string) error {
	return n.inWorktree(func(record *store.Worktree, ref string) {
		record.Base, n.refs[ref], n.worktrees[n.run.Worker] = base, head, maps.Clone(n.files(head))
		n.directoryOf(n.run.Worker).unsent = false
		n.count("clean try")
	})
}

func (*fakeNode) Diff(context.Context, string, string, int) (string, bool, error) {
	return "", true, nil
}

// write is what a worker puts in its files in one step.
func (w *world) write(s *session, diligent bool) files {
	written, solved := files{}, fmt.Sprint("solved", w.index(s.run.Worker))
	if s.spec.Role == run.RoleTests {
		written[firstTest+solved] = solved
	} else {
		written[fmt.Sprint("own", w.index(s.run.ID))], written[solved], w.wrote[s.run.ID] = "work", "work", true
	}
	if !diligent && w.oneIn(2) {
		written[pick(w, "a", "b")] = pick(w, "one", "two", "clash", "clash", "bug")
		if w.oneIn(4) {
			written[tests], written["a"] = gutted, pick(w, "one", "bug", "bug")
		}
	}
	delete(w.lostEdits, s.run.ID)
	working := w.worktrees[s.run.Worker]
	before := maps.Clone(working)
	if maps.Copy(working, written); !maps.Equal(before, working) {
		w.approved[s.run.Worker] = false
	}
	return written
}

// review has a reviewer take one step.
func (w *world) review(s *session, diligent bool) {
	act := pick(w, "approves", "approves", "approves", "objects", "says it is fine", "goes on", "fails", "loses its host")
	if diligent {
		act = pick(w, "approves", "approves", "objects")
	}
	w.say("the reviewer of run %d %s", w.index(s.run.ID), act)
	s.spend()
	switch w.count("a reviewer " + act); act {
	case "approves":
		w.approved[s.run.Worker] = true
		s.endTurn("completed", dsh.Event{Kind: dsh.EventTool, Tool: "approve", Text: "{}"})
	case "objects":
		w.approved[s.run.Worker] = false
		s.endTurn("completed", dsh.Event{Kind: dsh.EventTool, Tool: "object", Text: `{"objections":"wrong, with ` + key + `"}`})
	case "says it is fine":
		s.endTurn("completed", dsh.Event{Kind: dsh.EventText, Text: "approved"})
	case "fails":
		s.endTurn("error", dsh.Event{Kind: dsh.EventText, Text: "approved"})
	case "loses its host":
		s.leave()
		s.post(dsh.Event{Kind: dsh.EventLost, Err: dsh.ErrHostLost})
	default:
	}
}

func (s *session) spend() {
	s.post(dsh.Event{Kind: dsh.EventAdmit, Model: s.spec.Model}, dsh.Event{Kind: dsh.EventUsage, Model: s.spec.Model, Usage: run.Usage{Output: 1}})
}

// checkTries is for a run that has just ended.
func (w *world) checkTries(i int, r run.Run, e run.Envelope) {
	var spent run.Usage
	for n, try := range e.Tries {
		spent = spent.Plus(try.Usage)
		w.promise(5, try.Ref == "" || w.refs[try.Ref] != "", "try %d of run %d has lost its ref", n, i)
		if try.Role != run.RoleReview && try.Ending != "" {
			w.count("escalation")
			w.promise(4, strings.Contains(try.Ending, "gave up") || strings.Contains(try.Ending, "repairs ran out") || strings.Contains(try.Ending, "undid"),
				"run %d escalated as %s", i, try.Ending)
		}
	}
	w.promise(8, len(e.Tries) == 0 || spent == e.Usage, "the tries of run %d spent %v, and the run %v", i, spent, e.Usage)
	if r.State != run.Completed || r.Merge == nil {
		return
	}
	merges, err := w.store.MergesOf(r.Worker)
	w.must(err)
	if !slices.ContainsFunc(merges, func(m store.Merge) bool { return m.Run == r.ID }) {
		return
	}
	w.promise(6, !r.Lineup.Reviews() || r.Accepts || w.approved[r.Worker], "run %d merged what no reviewer approved", i)
	if solved := fmt.Sprint("solved", w.index(r.Worker)); r.Lineup.WritesTests || r.Lineup.Tests != nil {
		w.count("tests first")
		merged := w.files(merges[len(merges)-1].Commit)
		w.promise(6, merged[firstTest+solved] != "" && merged[solved] != "", "run %d merged only one of its tests and its work", i)
	}
}
