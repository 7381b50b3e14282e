package autoteam

import (
	"cmp"

	"troupe/internal/api"
	"troupe/internal/run"
)

func (l *Lead) allow(e Event) (string, error) {
	if e.ByReporter {
		return reporterHasNoTools, nil
	}
	l.emptyRound, l.emptyRounds = false, 0
	if why := l.refusal(e); why != "" {
		return why, nil
	}
	return l.prematureCompletion(e)
}

func (l *Lead) entered(e Event) error {
	if e.Source == "user" {
		l.asking = asking{}
	}
	if !l.state.Formed {
		return nil
	}
	wasHalted := l.state.Halted
	if e.Source == "user" || e.Source == "goal" {
		if err := l.update(func(s *api.TeamState) { s.Halted = false }); err != nil {
			return err
		}
	}
	switch e.Source {
	case "user":
		l.emptyRound, l.emptyRounds = false, 0
		return l.resumeGoal(wasHalted)
	case "goal":
		if l.asking.text != "" { // the user has resumed the goal instead of answering
			l.asking = asking{}
		}
		l.emptyRound = true
		return nil
	}
	if err := l.director.Confirm(l.ctx, e.Receipts); err != nil || wasHalted {
		return err
	}
	return l.resumeGoal(false)
}

// stopping holds the turn open while the Lead only waits. An idle Lead would be given round after round of its goal.
func (l *Lead) stopping() (hold bool, _ error) {
	l.holding = false
	if l.state.Decision == "" && l.asking.question == "" && l.asking.waiting == "" {
		if reminded, err := l.remind(); reminded || err != nil {
			return false, err
		}
	}
	if waits, err := l.awaitUser(); waits || err != nil || !l.state.Formed {
		return false, err
	}
	if err := l.syncReceipts(); err != nil {
		return false, err
	}
	status, err := l.status()
	if err != nil {
		return false, err
	}
	if pushed, err := l.deliver(status.Board); pushed || err != nil {
		return false, err
	}
	l.updateReporter(status, status.Board.Live == 0)
	if l.holding = l.waits(status.Board); l.holding {
		return true, nil
	}
	return false, l.endRound(status)
}

func (l *Lead) waits(board api.Board) bool {
	return !l.state.Halted && (board.Live+board.Unread > 0 || l.reporting != nil)
}

// idle keeps the Lead from being woken after the user has stopped it. Its workers go on, and their outcomes wait.
func (l *Lead) idle(reason string) error {
	l.holding = false
	l.endReport()
	if !l.state.Formed {
		return nil
	}
	updateErr := l.update(func(s *api.TeamState) { s.Halted = s.Halted || reason == "aborted" })
	err := l.syncReceipts()
	return cmp.Or(updateErr, err)
}

// syncReceipts marks as read the outcomes that are in the context, so that the others are sent again.
func (l *Lead) syncReceipts() error {
	view, err := l.command(Command{Kind: commandListReceipts})
	if err != nil || !view.Listed {
		return err
	}
	return l.director.Settle(l.ctx, view.Receipts)
}

func (l *Lead) deliver(board api.Board) (pushed bool, _ error) {
	if l.state.Halted || board.Unread == 0 || l.asking.waiting != "" {
		return false, nil
	}
	message, err := l.director.Take(l.ctx)
	if err != nil || message.Text == "" {
		return false, err
	}
	if _, err := l.command(Command{Kind: commandPush, Text: message.Text, Receipts: message.Receipts}); err != nil {
		l.director.Release(message.Receipts)
		return false, err
	}
	l.holding = false
	l.Log(run.EntryWork, message.Text)
	return true, nil
}

// onBoard acts on a new board. While anything is live or unread boards keep coming, so a failure here is not the last try.
func (l *Lead) onBoard(board api.Board) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.deliver(board)
	if board.Version != l.boardVersion {
		l.boardVersion = board.Version
		l.startBatch()
	}
	if l.holding && !l.waits(board) {
		l.holding = false
		_, _ = l.command(Command{Kind: commandRelease})
	}
}
