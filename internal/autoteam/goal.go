package autoteam

import (
	"cmp"
	"encoding/json"
	"strings"

	"troupe/internal/api"
	"troupe/internal/run"
)

// maxEmptyRounds is how many rounds in a row may pass without a tool call.
const maxEmptyRounds = 2

// ensureGoal starts the goal that the score promised, unless that has been done.
func (l *Lead) ensureGoal() error {
	if l.state.Goal != goalStarted || l.state.GoalID != "" {
		return nil
	}
	view, err := l.command(Command{Kind: commandInspect})
	if err == nil && !view.Goal.open() {
		view, err = l.command(Command{Kind: commandStartGoal, Text: l.state.Objective, Rounds: l.settings.GoalMaxRounds})
	}
	if err != nil {
		return err
	}
	return l.update(func(s *api.TeamState) { s.GoalID = view.Goal.ID })
}

// resumeGoal arms a goal that an error or a restart has disarmed. One that is paused or blocked waits for evenIfHalted.
func (l *Lead) resumeGoal(evenIfHalted bool) error {
	view, err := l.command(Command{Kind: commandInspect})
	goal := view.Goal
	if err != nil || !goal.open() || goal.armed() || goal.Phase != "active" && !evenIfHalted {
		return err
	}
	resume := Command{Kind: commandResumeGoal}
	if goal.Rounds >= goal.MaxRounds {
		if !l.Terminal {
			return nil // the cap is the user's to raise
		}
		resume.Rounds = goal.Rounds + l.settings.GoalMaxRounds
	}
	_, err = l.command(resume)
	return err
}

// endRound pauses a goal whose next round would be money wasted.
func (l *Lead) endRound(status api.TeamStatus) error {
	if l.emptyRound {
		l.emptyRound, l.emptyRounds = false, l.emptyRounds+1
	}
	switch {
	case status.OverBudget != "":
		return l.pause("The goal is paused: " + status.OverBudget + ". Then send a message to go on.")
	case l.emptyRounds >= maxEmptyRounds:
		return l.pause(idleRounds)
	}
	return nil
}

func (l *Lead) pause(why string) error {
	if view, err := l.command(Command{Kind: commandInspect}); err != nil || !view.Goal.armed() {
		return err
	}
	l.emptyRounds = 0
	// Each step is taken even if another fails, since any of them helps to stop the spending.
	_, pauseErr := l.command(Command{Kind: commandPauseGoal})
	notifyErr := l.notify(why)
	err := l.update(func(s *api.TeamState) { s.Halted = true })
	return cmp.Or(pauseErr, notifyErr, err)
}

// prematureCompletion says why a call may not complete the goal, or nothing.
func (l *Lead) prematureCompletion(e Event) (string, error) {
	var args map[string]any
	_ = json.Unmarshal(e.Args, &args) // the tool refuses anything but an object
	if !l.state.Formed || e.Tool != "update_goal" || args["action"] != "complete" {
		return "", nil
	}
	status, err := l.status()
	if err != nil || len(status.Unfinished) == 0 {
		return "", err
	}
	return "the goal is not complete yet:\n" + strings.Join(status.Unfinished, "\n"), nil
}

// Idle is why a session is idle.
type Idle struct {
	// Done is set if the solo turn or the goal has completed.
	Done bool
	// Goal is set if there was a goal.
	Goal bool
	// Solo is set if the session changes the user's files itself, so that no merge has checked them.
	Solo bool
	// Why is empty if the user has been told.
	Why string
	// Asks is the kind of what the user must answer, if anything. Why is then its text.
	Asks run.EntryKind
}

// Idle is nil while a turn is running or about to.
func (l *Lead) Idle() (*Idle, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	view, err := l.command(Command{Kind: commandInspect})
	switch goal := view.Goal; {
	case err != nil || !view.Idle || goal.armed():
		return nil, err
	case l.asking.text != "":
		return &Idle{Asks: l.asking.waiting, Why: l.asking.text}, nil
	case l.state.Halted:
		return &Idle{}, nil
	case goal.open():
		return &Idle{Why: "The goal is not complete. " + goal.Blocked.Message}, nil
	case l.state.Decision == "":
		return &Idle{Why: "The task has not been scored."}, nil
	case goal == nil && l.state.Decision == Team:
		return &Idle{Why: "The team has no goal."}, nil
	}
	status, err := l.status()
	if err != nil || status.Board.Live+status.Board.Unread > 0 {
		return nil, err
	}
	return &Idle{
		Done: len(status.Unfinished) == 0, Goal: view.Goal != nil, Solo: l.state.Decision == Solo, Why: strings.Join(status.Unfinished, "\n"),
	}, nil
}
