package team

import (
	"cmp"

	"troupe/internal/store"
	"troupe/internal/tools"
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
	if !l.standing.Formed {
		return nil
	}
	wasHalted := l.standing.Halted
	if e.Source == "user" || e.Source == "goal" {
		if err := l.keep(func(s *store.Standing) { s.Halted = false }); err != nil {
			return err
		}
	}
	switch e.Source {
	case "user":
		l.emptyRound, l.emptyRounds = false, 0
		return l.resumeGoal(wasHalted)
	case "goal":
		l.emptyRound = true
		return nil
	}
	if err := l.mail.Confirm(l.ctx, e.Receipts); err != nil || wasHalted {
		return err
	}
	return l.resumeGoal(false)
}

// stopping holds the turn open while the Lead only waits. An idle Lead would be given round after round of its goal.
func (l *Lead) stopping() (hold bool, _ error) {
	l.holding = false
	if l.standing.Decision == "" {
		if reminded, err := l.remind(); reminded || err != nil {
			return false, err
		}
	}
	if !l.standing.Formed {
		return false, nil
	}
	if err := l.settle(); err != nil {
		return false, err
	}
	survey, err := l.survey()
	if err != nil {
		return false, err
	}
	if pushed, err := l.deliver(survey.Board); pushed || err != nil {
		return false, err
	}
	l.feedReporter(survey, survey.Board.Live == 0)
	if l.holding = l.waits(survey.Board); l.holding {
		return true, nil
	}
	return false, l.endRound(survey)
}

func (l *Lead) waits(board tools.Board) bool {
	return !l.standing.Halted && (board.Live+board.Unread > 0 || l.reporting != nil)
}

// idle keeps the Lead asleep after the user has stopped it. Its workers go on, and their outcomes wait.
func (l *Lead) idle(reason string) error {
	l.holding = false
	l.endReport()
	if !l.standing.Formed {
		return nil
	}
	keepErr := l.keep(func(s *store.Standing) { s.Halted = s.Halted || reason == "aborted" })
	err := l.settle()
	return cmp.Or(keepErr, err)
}

// settle makes the outcomes that count as read those that the context has, so that the rest are sent again.
func (l *Lead) settle() error {
	view, err := l.act(Act{Kind: actRecall})
	if err != nil || !view.Recalled {
		return err
	}
	return l.mail.Settle(l.ctx, view.Receipts)
}

func (l *Lead) deliver(board tools.Board) (pushed bool, _ error) {
	if l.standing.Halted || board.Unread == 0 {
		return false, nil
	}
	message, err := l.mail.Take(l.ctx)
	if err != nil || message.Text == "" {
		return false, err
	}
	if _, err := l.act(Act{Kind: actPush, Text: message.Text, Receipts: message.Receipts}); err != nil {
		l.mail.Release(message.Receipts)
		return false, err
	}
	l.holding = false
	l.Witness(LineWork, message.Text)
	return true, nil
}

// review acts on a new board. While anything is live or unread boards keep coming, so a failure here is not the last try.
func (l *Lead) review(board tools.Board) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.deliver(board)
	if board.Version != l.reviewed {
		l.reviewed = board.Version
		l.startBatch()
	}
	if l.holding && !l.waits(board) {
		l.holding = false
		_, _ = l.act(Act{Kind: actRelease})
	}
}
