package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/merge"
	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// key stands for a provider's. A brief that has poison makes the node panic.
const key, poison = "sk-secret", "poison"

// environment is one daemon's engine.Environment.
type environment struct{ *daemon }

func (environment) SettingsFile() string       { return "config.yaml" }
func (environment) Fingerprint() string        { return "the same" }
func (environment) Redact(text string) string  { return strings.ReplaceAll(text, key, dsh.Mask) }
func (e environment) MaskKeys(t string) string { return e.Redact(t) }
func (e environment) Node(r run.Run) node.Node { return &fakeNode{daemon: e.daemon, run: r} }

func (e environment) Config() config.Config {
	c := settings
	c.Workers = e.workers
	return c
}

func (e environment) Checkout(context.Context) (merge.Checkout, error) {
	return merge.Checkout{Repo: repo(e), Project: project, Common: project}, nil
}

func (e environment) Place(_ context.Context, r *run.Run, _ api.ModelHints) (int, error) {
	if r.Model = cmp.Or(r.Model, cheap); r.Merge != nil {
		r.Worktree = r.Worker
	}
	return get(e.daemon, func() int { return 1 })
}

// fakeNode is also its run's workspace.
type fakeNode struct {
	*daemon
	run     run.Run
	attempt run.Attempt
	release func()
}

func (*fakeNode) Key() string                   { return "" }
func (*fakeNode) Sweep(context.Context, string) {}

func (n *fakeNode) Acquire(ctx context.Context, a run.Attempt, _ node.Reporter) (node.Workspace, error) {
	held, _ := n.held.LoadOrStore(n.run.Worker, make(chan struct{}, 1))
	lock := held.(chan struct{})
	select {
	case lock <- struct{}{}: // a free one is taken even by a run that is stopped
	default:
		select {
		case lock <- struct{}{}:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	n.attempt, n.release = a, sync.OnceFunc(func() { <-lock })
	return n, nil
}

func (*fakeNode) Copied(context.Context, []string) (string, error) { return "", nil }

func (*fakeNode) Ping(context.Context, string, run.Model) (dsh.Exchange, error) {
	return dsh.Exchange{}, nil
}

func (n *fakeNode) Fence(run.Attempt) {
	if n.release != nil {
		n.release()
	}
}

// Verify lasts until the schedule ends the check.
func (n *fakeNode) Verify(ctx context.Context, v node.Verification, report node.Reporter) (node.Verdict, error) {
	if ctx.Err() != nil {
		return node.Verdict{}, context.Cause(ctx)
	} else if v.Elsewhere {
		return n.verifyOnSpare(ctx, v, report)
	}
	report.Activity("checking")
	n.checking.Store(true)
	defer n.checking.Store(false)
	select {
	case <-n.checkEnds:
	case <-ctx.Done():
		return node.Verdict{}, context.Cause(ctx)
	}
	return get(n.daemon, func() node.Verdict { return n.verdictOn(v, "", n.flakes) })
}

func (w *world) verdictOn(v node.Verification, machine string, failsAnyway bool) node.Verdict {
	if f := w.files(v.Commit); (f.passes() || f[tests] == gutted) && !failsAnyway {
		return node.Verdict{Counts: make([]guard.Count, len(v.Checks)), Machine: machine}
	}
	w.count("red check")
	fault := &run.Fault{Code: run.CheckFailed, Command: v.Checks[0], Result: run.CommandResult{Failure: "exited with 1"}, Machine: machine}
	return node.Verdict{Fault: fault, Counts: []guard.Count{{}}, Machine: machine}
}

func branchOf(worker string) string { return "troupe/workers/" + worker }

// inWorktree changes the worker's record and files in one step.
func (n *fakeNode) inWorktree(change func(record *store.Worktree, ref string)) error {
	return n.change(func() error {
		record, err := n.store.Worktree(n.run.Worker)
		if errors.Is(err, store.ErrNotFound) {
			record = store.Worktree{Worker: n.run.Worker, Branch: branchOf(n.run.Worker)}
		} else if err != nil {
			return err
		}
		base := record.Base
		if change(&record, git.Heads+record.Branch); record.Base == base {
			return nil
		}
		return n.store.SaveWorktree(record, false)
	})
}

func (n *fakeNode) commitFiles(ref string) {
	if working := n.worktrees[n.run.Worker]; !maps.Equal(working, n.files(n.refs[ref])) {
		n.refs[ref] = n.commit(working, n.refs[ref])
	}
}

func (n *fakeNode) Prepare(ctx context.Context, tip string, slot node.Slot) (node.Briefing, error) {
	if err := n.moveTo(slot.Machine); err != nil {
		return node.Briefing{}, err
	}
	return n.CatchUp(ctx, tip)
}

func (n *fakeNode) CatchUp(_ context.Context, tip string) (b node.Briefing, _ error) {
	err := n.inWorktree(func(record *store.Worktree, ref string) {
		if record.Base == "" {
			record.Base, n.refs[ref], n.worktrees[n.run.Worker] = tip, tip, maps.Clone(n.files(tip))
		}
		if n.commitFiles(ref); tip != "" && tip != record.Base {
			merged, conflicts := n.replay(record.Base, n.refs[ref], tip)
			if len(conflicts) > 0 {
				b.Conflict = &run.Fault{Code: run.MergeConflict, Paths: conflicts}
				n.count("conflict")
			}
			record.Base, n.refs[ref], n.worktrees[n.run.Worker], b.Moved = tip, n.commit(merged, tip), merged, true
		}
		b.Base = record.Base
	})
	return b, err
}

func (n *fakeNode) RunHooks(_ context.Context, work node.Commit, _ int) (node.Commit, error) {
	return work, nil
}

func (n *fakeNode) Commit(context.Context, string, []string) (c node.Commit, _ error) {
	err := n.inWorktree(func(record *store.Worktree, ref string) {
		n.commitFiles(ref)
		dir := n.directoryOf(n.run.Worker)
		if dir.unsent = dir.unsent && dir.lost; dir.unsent {
			n.count("partial commit")
		}
		c = node.Commit{Base: record.Base, Head: n.refs[ref], Branch: record.Branch, Partial: dir.unsent}
	})
	return c, err
}

func (*fakeNode) Work(context.Context) (run.Work, []string, error) { return run.Work{}, nil, nil }

func (n *fakeNode) Open(_ context.Context, spec node.SessionSpec) (node.Session, error) {
	s := &session{daemon: n.daemon, run: n.run, slot: spec.Slot, spec: spec, name: fmt.Sprint(n.run.Session, "/", spec.Fresh, spec.Aside), ready: make(chan struct{}, 1)}
	return s, n.change(func() error {
		if err := s.place(); err != nil {
			return err
		}
		for _, other := range n.open {
			n.promise(8, other.run.Session != n.run.Session, "%s has two writers", n.run.Session)
			n.promise(8, other.slot != s.slot || other.machine != s.machine, "two runs have slot %d", s.slot)
		}
		n.promise(8, s.slot <= settings.Workers+1, "slot %d is beyond the limit", s.slot) // the queue may have reserved one
		n.open = append(n.open, s)
		return nil
	})
}

// message is a text in a session's context, or on its way there.
type message struct{ id, text string }

// session is an open session whose model the schedule plays.
type session struct {
	*daemon
	run     run.Run
	slot    int
	machine string
	spec    node.SessionSpec
	// name is that of this session alone. The context under the run's Session has what any of the worker's has read.
	name  string
	ready chan struct{}

	// The world's lock guards these.
	pending []message
	running bool
	events  []dsh.Event
}

func (s *session) Ready() <-chan struct{} { return s.ready }

func (s *session) Messages() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.contexts[s.name])
}

func (*session) Jobs() []dsh.Job { return nil }

func (s *session) Steer(messages ...dsh.Message) error {
	if slices.ContainsFunc(messages, func(m dsh.Message) bool { return strings.Contains(m.Text, poison) }) {
		panic("a bug in the node")
	}
	return s.change(func() error {
		for _, m := range messages {
			s.promise(10, !strings.Contains(m.Text, key), "the key went to a session")
			s.pending = append(s.pending, message{m.ID, m.Text})
		}
		return nil
	})
}

func (s *session) Events() (events []dsh.Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	events, s.events = s.events, nil
	return events
}

func (s *session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leave()
	return nil
}

func (s *session) leave() {
	s.open = slices.DeleteFunc(s.open, func(other *session) bool { return other == s })
}

func (s *session) post(events ...dsh.Event) {
	for _, e := range events {
		e.Reply = func(any, error) {}
		s.events = append(s.events, e)
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// read takes the pending messages into the context, which starts a turn.
func (s *session) read() {
	for _, m := range s.pending {
		s.promise(3, s.copiesOf(s.name, m.id) == 0, "%q was read twice", m.text)
		if s.contexts[s.name] = append(s.contexts[s.name], m.id); s.spec.Aside == "" && s.copiesOf(s.run.Session, m.id) == 0 {
			s.contexts[s.run.Session] = append(s.contexts[s.run.Session], m.id)
		}
		s.post(dsh.Event{Kind: dsh.EventRead, ID: m.id})
		s.running, s.succeeded[s.run.ID] = true, false
	}
	s.pending = nil
}

func (s *session) endTurn(reason string, last dsh.Event) {
	s.running, s.succeeded[s.run.ID] = false, reason == "completed"
	s.post(last, dsh.Event{Kind: dsh.EventIdle, Reason: reason})
}
