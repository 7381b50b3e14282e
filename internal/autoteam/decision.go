package autoteam

import (
	"encoding/json"
	"fmt"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// maxReminders is how often a turn that tries to end unscored is pulled back.
const maxReminders = 2

// What a score did about the goal.
const (
	goalStarted = "started"
	goalReused  = "reused"
	GoalNone    = "none"
)

// score freezes the decision on the first call. Every call then makes what a team still lacks.
func (l *Lead) score(args json.RawMessage) tools.Result {
	if l.state.Decision == "" {
		factors, objective, err := parseScore(args)
		if err == nil {
			err = l.freeze(factors, objective)
		}
		if err != nil {
			return tools.Refusal(err)
		}
	} else if settings, err := l.Settings(); err == nil { // the user may have fixed the reporter's
		l.settings = settings
		_ = l.applyPolicy() // otherwise the earlier policy holds
	}
	v := scoreResult{Decision: l.state.Decision, Goal: l.state.Goal}
	if v.Decision == Solo {
		return v.result()
	}
	if err := l.ensureGoal(); err != nil {
		return tools.Refusal(fmt.Errorf("you lead a team, but its goal could not be set (%w); call %s again", err, ScoreTool))
	}
	if err := l.ensureReporter(); err != nil {
		_ = l.notify(fmt.Sprintf("The team has no reporter for now (%v). A later call of %s tries again.", err, ScoreTool))
	} else {
		v.Reporter = l.settings.ReporterName
	}
	return v.result()
}

func (l *Lead) freeze(factors Factors, objective string) error {
	view, err := l.command(Command{Kind: commandInspect})
	if err != nil {
		return err
	}
	decision, obstacle, err := l.decide(factors, view.Goal.open() && view.Goal.ID != l.state.GoalID)
	if err != nil {
		return err
	}
	goal := GoalNone
	if view.Goal.open() {
		goal = goalReused
	} else if decision == Team {
		goal = goalStarted
	}
	if err := l.storeDecision(decision, goal, objective); err != nil {
		return err
	}
	if obstacle != "" {
		return l.notify(fmt.Sprintf("No team can form, so this session goes on solo: %s. Then /%s has the task scored again.", obstacle, ResetCommand))
	}
	if decision == Team {
		return l.resumeGoal(true)
	}
	return nil
}

// decide picks solo or team, and says why if it is solo only because no team can form.
// If the user has decided on a team, that is an error instead.
func (l *Lead) decide(factors Factors, usersGoal bool) (decision, obstacle string, _ error) {
	settings, err := l.Settings()
	if err != nil && l.Decide == "" {
		return Solo, err.Error(), nil //nolint:nilerr // broken settings must not keep the user from plain DSH
	}
	if err == nil {
		l.settings = settings
	}
	if l.Decide == Solo || l.Decide == "" && decisionFor(settings, factors, usersGoal) == Solo {
		return Solo, "", nil
	}
	if obstacle, err = api.TeamObstacle.Call(l.ctx, l.Conn, api.None{}); obstacle != "" && l.Decide == Team {
		return "", "", NoTeam(obstacle)
	} else if obstacle != "" {
		return Solo, obstacle, nil
	}
	return Team, "", err
}

// NoTeam is the error of a team that the user has decided on, and that cannot form.
func NoTeam(obstacle string) error {
	return run.Errorf(run.InvalidRequest, "no team can form: %s", obstacle)
}

func (l *Lead) storeDecision(decision, goal, objective string) error {
	if decision == Solo && l.BeforeSolo != nil && !l.planning() {
		if err := l.BeforeSolo(); err != nil {
			return err
		}
	}
	err := l.update(func(s *api.TeamState) {
		s.Decision, s.Goal, s.Objective, s.Formed = decision, goal, objective, s.Formed || decision == Team
		if goal == goalStarted {
			s.GoalID = ""
		}
	})
	if err != nil {
		return err
	}
	if l.Decide != "" {
		decision += ", by --decide"
	}
	l.Log(run.EntryDecision, decision)
	return l.applyPolicy()
}

func (l *Lead) remind() (reminded bool, _ error) {
	if l.reminders < maxReminders {
		l.reminders++
		_, err := l.command(Command{Kind: commandPush, Text: scoreReminder})
		return true, err
	}
	if l.Decide == Team {
		return true, l.formUnscored()
	}
	err := l.storeDecision(Solo, GoalNone, "")
	if err == nil && l.Decide == "" {
		err = l.notify(unscoredSolo)
	}
	if err != nil || !l.refused || l.planning() {
		return false, err
	}
	_, err = l.command(Command{Kind: commandPush, Text: goOnSolo})
	return true, err
}

// formUnscored makes the team that the user has decided on, for a Lead that will not score.
func (l *Lead) formUnscored() error {
	if err := l.freeze(Factors{}, usersObjective); err != nil {
		return err
	}
	text := goOnAsLead
	if result := l.score(nil); result.IsError {
		text = result.Text
	}
	_, err := l.command(Command{Kind: commandPush, Text: text})
	return err
}

// reset clears the decision, or says why not.
func (l *Lead) reset() (string, error) {
	if l.state.Decision == "" {
		return nothingToUndo, nil
	}
	if err := l.update(func(s *api.TeamState) { s.Decision, s.Goal = "", "" }); err != nil {
		return "", err
	}
	l.reminders, l.refused = 0, false
	return "", l.applyPolicy()
}
