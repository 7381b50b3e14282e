package team

import (
	"cmp"
	"encoding/json"
	"strings"

	"troupe/internal/store"
)

// maxEmptyRounds is how many rounds in a row may pass without a tool call.
const maxEmptyRounds = 2

// ensureGoal starts the goal that the score promised, unless that has been done.
func (l *Lead) ensureGoal() error {
	if l.state.Goal != goalStarted || l.state.GoalID != "" {
		return nil
	}
	view, err := l.act(Act{Kind: actInspect})
	if err == nil && !view.Goal.open() {
		view, err = l.act(Act{Kind: actStartGoal, Text: l.state.Objective, Rounds: l.settings.GoalMaxRounds})
	}
	if err != nil {
		return err
	}
	return l.update(func(s *store.Standing) { s.GoalID = view.Goal.ID })
}

// resumeGoal arms a goal that an error or a restart has disarmed. One that is paused or blocked waits for evenIfHalted.
func (l *Lead) resumeGoal(evenIfHalted bool) error {
	view, err := l.act(Act{Kind: actInspect})
	goal := view.Goal
	if err != nil || !goal.open() || goal.armed() || goal.Phase != "active" && !evenIfHalted {
		return err
	}
	resume := Act{Kind: actResumeGoal}
	if goal.Rounds >= goal.MaxRounds {
		if !l.Hosted {
			return nil // the cap is the user's to raise
		}
		resume.Rounds = goal.Rounds + l.settings.GoalMaxRounds
	}
	_, err = l.act(resume)
	return err
}

// endRound pauses a goal whose next round would be money wasted.
func (l *Lead) endRound(survey Survey) error {
	if l.emptyRound {
		l.emptyRound, l.emptyRounds = false, l.emptyRounds+1
	}
	switch {
	case survey.OverBudget != "":
		return l.pause("The goal is paused: " + survey.OverBudget + ". Then send a message to go on.")
	case l.emptyRounds >= maxEmptyRounds:
		return l.pause(idleRounds)
	}
	return nil
}

func (l *Lead) pause(why string) error {
	if view, err := l.act(Act{Kind: actInspect}); err != nil || !view.Goal.armed() {
		return err
	}
	l.emptyRounds = 0
	// Each step is taken even if another fails, since any of them helps to stop the spending.
	_, pauseErr := l.act(Act{Kind: actPauseGoal})
	notifyErr := l.notify(why)
	err := l.update(func(s *store.Standing) { s.Halted = true })
	return cmp.Or(pauseErr, notifyErr, err)
}

// prematureCompletion says why a call may not complete the goal, or nothing.
func (l *Lead) prematureCompletion(e Event) (string, error) {
	var args map[string]any
	_ = json.Unmarshal(e.Args, &args) // the tool refuses anything but an object
	if !l.state.Formed || e.Tool != "update_goal" || args["action"] != "complete" {
		return "", nil
	}
	survey, err := l.survey()
	if err != nil || len(survey.Unfinished) == 0 {
		return "", err
	}
	return "the goal is not complete yet:\n" + strings.Join(survey.Unfinished, "\n"), nil
}

// Rest is why a session is idle.
type Rest struct {
	// Done is set if the solo turn or the goal has completed.
	Done bool
	// Goal is set if there was a goal.
	Goal bool
	// Solo is set if the session changes the user's files itself, so that no merge has checked them.
	Solo bool
	// Why is empty if the user has been told.
	Why string
}

// Resting is nil while a turn is running or about to.
func (l *Lead) Resting() (*Rest, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	view, err := l.act(Act{Kind: actInspect})
	switch goal := view.Goal; {
	case err != nil || !view.Idle || goal.armed():
		return nil, err
	case l.state.Halted:
		return &Rest{}, nil
	case goal.open():
		return &Rest{Why: "The goal is not complete. " + goal.Blocked.Message}, nil
	case l.state.Decision == "":
		return &Rest{Why: "The task has not been scored."}, nil
	case goal == nil && l.state.Decision == Team:
		return &Rest{Why: "The team has no goal."}, nil
	}
	survey, err := l.survey()
	if err != nil || survey.Board.Live+survey.Board.Unread > 0 {
		return nil, err
	}
	return &Rest{
		Done: len(survey.Unfinished) == 0, Goal: view.Goal != nil, Solo: l.state.Decision == Solo, Why: strings.Join(survey.Unfinished, "\n"),
	}, nil
}
