package merge

import (
	"context"
	"errors"

	"troupe/internal/run"
)

// start is the branch replayed on a newer commit of the user's, and not checked.
type start struct{ head, tip, commit string }

// Start is where a worker should start: as Tip, but with no wait for a check. Its work is a difference, and is checked wherever it merges.
func (m Merger) Start(ctx context.Context, spec run.MergeSpec) (string, error) {
	b, err := m.load(ctx, spec)
	if err != nil {
		return "", err
	}
	if b.head != "" && b.behind() {
		if commit, err := b.replayUnchecked(ctx); commit != "" || err != nil {
			return commit, err
		}
	}
	return m.Tip(ctx, spec)
}

// replayUnchecked needs no turn, as it leaves the branch alone. It is empty if the user has done more than add commits that merge cleanly.
func (b *branch) replayUnchecked(ctx context.Context) (string, error) {
	q := b.queue()
	if _, stale := q.stale.Load([2]string{b.head, b.stored.Tip()}); stale {
		return "", nil
	}
	if why, err := b.whyDiscarded(ctx); err != nil || why != "" {
		return "", err
	}
	if undone, _, err := b.abandoned(ctx); err != nil || len(undone) > 0 {
		return "", err
	}
	q.starting.Lock()
	defer q.starting.Unlock()
	if last := q.start; last.head == b.head && last.tip == b.stored.Tip() {
		return last.commit, nil
	}
	part, err := b.onHead(ctx, &run.Fault{})
	if _, refused := errors.AsType[*run.Error](err); refused {
		return "", nil
	} else if err != nil {
		return "", err
	}
	q.start = start{b.head, b.stored.Tip(), part.stored.Tip()}
	return q.start.commit, nil
}
