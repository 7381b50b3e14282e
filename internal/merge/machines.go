package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"troupe/internal/node"
	"troupe/internal/run"
	"troupe/internal/store"
)

// One of several machines may lack what the checks need, so its failure alone is never the work's or the project's.
const (
	// maxUnproven is how many machines on which nothing has passed must fail a run, for that to be believed.
	maxUnproven = 3
	// doubtLasts is how long a machine is passed over, once another has passed what it failed.
	doubtLasts = 10 * time.Minute
	// maxGuardTries is how many machines may be lost under the guard.
	maxGuardTries = 4
	// leastWait is how long a free machine may take to begin a run.
	leastWait = 5 * time.Second
)

// standings are those of the machines that have given a queue a verdict, by name.
type standings struct {
	mu    sync.Mutex
	known map[string]standing
}

type standing struct {
	// proven is set if checks have passed there, since it was last doubted.
	proven    bool
	doubtEnds time.Time
}

func (m *standings) note(v node.Verdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := m.known[v.Machine]
	s.proven = s.proven || v.Fault == nil
	m.known = remember(m.known, v.Machine, s)
}

func (m *standings) count(matches func(name string, s standing) bool) (count int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for name, s := range m.known {
		if matches(name, s) {
			count++
		}
	}
	return count
}

func (m *standings) standing(name string) standing {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known[name]
}

func (s standing) doubted() bool { return time.Now().Before(s.doubtEnds) }

func (m *standings) isProven(name string) bool    { return m.standing(name).proven }
func (m *standings) isUndoubted(name string) bool { return !m.standing(name).doubted() }
func (m *standings) doubted() int {
	return m.count(func(_ string, s standing) bool { return s.doubted() })
}
func (m *standings) hasOthers() bool {
	return m.count(func(name string, _ standing) bool { return name != "" }) > 0
}

// doubt is for a failure that another machine has not had.
func (b *branch) doubt(failed *run.Fault, passed node.Verdict) {
	if m := &b.queue().machines; failed.Machine != "" {
		m.mu.Lock()
		m.known = remember(m.known, failed.Machine, standing{doubtEnds: time.Now().Add(doubtLasts)})
		m.mu.Unlock()
	}
	b.Report.Note(fmt.Sprintf("%s, and passed on the same files on %s; that counts as no flake, so see whether %s has all that it needs",
		failed.Cause(), cmp.Or(passed.Machine, "this machine"), cmp.Or(failed.Machine, "this machine")))
}

// on is the branch with its runs on one machine, while that can take them. It changes nothing for those that are the daemon's own.
func (b *branch) on(machine string) *branch {
	if machine == "" {
		return b
	}
	there := *b
	there.prefer = func(name string) bool { return name == machine }
	return &there
}

// avoiding is the branch with its runs on other machines than these, if there are any.
func (b *branch) avoiding(failed ...*run.Fault) *branch {
	other, preferred := *b, b.preferred()
	other.prefer = func(name string) bool {
		return preferred(name) && !slices.ContainsFunc(failed, func(f *run.Fault) bool { return f.Machine == name })
	}
	return &other
}

func (b *branch) preferred() func(machine string) bool {
	if b.prefer != nil {
		return b.prefer
	}
	return b.queue().machines.isUndoubted
}

// runOnProven tries further machines while the checks fail on ones where nothing has passed. A timeout is left to runAgain.
func (b *branch) runOnProven(ctx context.Context, v node.Verification) (node.Verdict, error) {
	verdict, err := b.verifyInTurn(ctx, v)
	var failed []*run.Fault
	var verdicts []node.Verdict
	for err == nil && verdict.Fault != nil && verdict.Machine != "" && !verdict.Fault.Result.Final && !b.queue().machines.isProven(verdict.Machine) {
		if failed, verdicts = append(failed, verdict.Fault), append(verdicts, verdict); len(failed) == maxUnproven {
			return b.believable(ctx, verdicts)
		}
		next, nextErr := b.avoiding(failed...).runElsewhere(ctx, v.Commit, v.Checks)
		if errors.Is(nextErr, node.ErrNoMachine) {
			return b.believable(ctx, verdicts)
		} else if verdict, err = next, nextErr; err != nil || verdict.Fault != nil {
			continue
		}
		// The failure may have been a flake of the work's, which one pass does not clear.
		if verdict, err = b.verifyInTurn(ctx, b.on(verdict.Machine).verification(v.Commit, v.Checks)); err == nil && verdict.Fault == nil {
			for _, fault := range failed {
				b.doubt(fault, verdict)
			}
		}
		break
	}
	return verdict, err
}

// believable chooses among the failures of machines where nothing has passed. If they differ, it is that of one where the tip passes.
func (b *branch) believable(ctx context.Context, failed []node.Verdict) (node.Verdict, error) {
	if !slices.ContainsFunc(failed, func(v node.Verdict) bool { return !failsAlike(v.Fault, failed[0].Fault) }) {
		return failed[0], nil
	}
	for _, v := range failed {
		checks := b.checksFor(nil)
		if len(checks) == 0 {
			checks = v.Fault.Checks()
		}
		if _, err := b.verifyInTurn(ctx, b.on(v.Machine).verification(b.tip(), checks)); err != nil || b.queue().machines.isProven(v.Machine) {
			return v, err
		}
	}
	return failed[0], nil
}

// runElsewhere takes only a machine that is preferred, and of those one where the checks have passed, if it can.
func (b *branch) runElsewhere(ctx context.Context, commit string, checks []run.Check) (node.Verdict, error) {
	v, preferred := b.verification(commit, checks), b.preferred()
	v.Elsewhere, v.Prefer = true, func(name string) bool { return preferred(name) && b.queue().machines.isProven(name) }
	if verdict, err := b.verifyInTurn(ctx, v); !errors.Is(err, node.ErrNoMachine) {
		return verdict, err
	}
	v.Prefer = preferred
	return b.verifyInTurn(ctx, v)
}

// runToConfirm follows a failure, on another machine if there is one whose own failure would mean as much.
func (b *branch) runToConfirm(ctx context.Context, commit string, checks []run.Check, failed *run.Fault) (node.Verdict, error) {
	if failed.Machine == "" || b.prefer != nil {
		return b.runAfresh(ctx, commit, checks)
	}
	verdict, err := b.avoiding(failed).runAfresh(ctx, commit, checks)
	if m := &b.queue().machines; verdict.Fault != nil && !m.isProven(verdict.Machine) && m.isProven(failed.Machine) && !failsAlike(failed, verdict.Fault) {
		return b.on(failed.Machine).runAfresh(ctx, commit, checks)
	}
	return verdict, err
}

// runAfterTimeout tries one more machine after a timeout on another than the daemon's own.
func (b *branch) runAfterTimeout(ctx context.Context, commit string, checks []run.Check, failed node.Verdict) (node.Verdict, error) {
	if failed.Machine == "" {
		return failed, nil
	}
	verdict, err := b.avoiding(failed.Fault).runElsewhere(ctx, commit, checks)
	if errors.Is(err, node.ErrNoMachine) {
		return failed, nil
	} else if err == nil && verdict.Fault == nil {
		b.doubt(failed.Fault, verdict)
	}
	return verdict, err
}

// errOtherMachine is for a run of the guard's that its machine could not take.
var errOtherMachine = errors.New("the machine that passed the checks could not run them again for the guard; see `troupe machine list`, and retry")

// guardOnOneMachine judges a commit that has passed, only from runs on the machine that passed it, since machines may skip different tests.
// It begins again from a new pass if that machine is lost or busy, and once for a finding against the work that another machine has had a part in.
func (b *branch) guardOnOneMachine(ctx context.Context, commit string, checks []run.Check, passed node.Verdict,
	judge func(*branch, node.Verdict) (guarded, error),
) (guarded, error) {
	for try := 1; ; try++ {
		there := *b.on(passed.Machine)
		there.only, there.afresh, b.queue().borrowed = new(passed.Machine), try > 1, false
		g, err := judge(&there, passed)
		g.machine = passed.Machine
		against := err == nil && (g.fewer != nil || g.fault != nil && g.fault.Command != run.Check{})
		doubtful := against && try == 1 && (passed.Machine != "" || b.queue().borrowed)
		if !doubtful && !errors.Is(err, errOtherMachine) || try == maxGuardTries {
			return g, err
		}
		if passed, err = b.runAfresh(ctx, commit, checks); err == nil {
			passed, err = b.runAgain(ctx, commit, checks, passed)
		}
		if err != nil || passed.Fault != nil {
			return guarded{fault: passed.Fault}, err
		}
	}
}

// runIfFree gives up a guard's run that does not begin soon, since its machine may have taken a run ahead that hangs.
func (b *branch) runIfFree(ctx context.Context, v node.Verification) (node.Verdict, error) {
	q := b.queue()
	if b.onlyMachine() == "" || b.afresh || !q.hasRunsAhead() {
		return b.runOnProven(ctx, v)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := time.AfterFunc(max(q.longestOf(v.Checks)/4, leastWait), func() { cancel(errOtherMachine) })
	defer patience.Stop()
	impatient := *b
	impatient.Report = beginning{b.Report, patience}
	verdict, err := impatient.runOnProven(ctx, v)
	if err != nil && errors.Is(context.Cause(ctx), errOtherMachine) {
		err = errOtherMachine
	}
	return verdict, err
}

// beginning stops a timer once a run has begun.
type beginning struct {
	node.Reporter
	timer *time.Timer
}

func (b beginning) Activity(text string) {
	b.timer.Stop()
	b.Reporter.Activity(text)
}

// takes reports whether a machine's runs count for the branch.
func (b *branch) takes(machine string) bool { return b.only == nil || *b.only == machine }

// onlyMachine is empty for the daemon's own, and for any.
func (b *branch) onlyMachine() string {
	if b.only == nil {
		return ""
	}
	return *b.only
}

// setCheckedOn records where the checks have last passed with these merges.
func setCheckedOn(merges []store.Merge, machine string) {
	for i, m := range merges {
		if m.State == store.Waiting && m.Checked {
			merges[i].CheckedOn = machine
		}
	}
}
