package autoteam

import (
	"cmp"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/lazy"
	"troupe/internal/run"
)

// PlanTool is how a Lead under `troupe team --plan` proposes its plan.
const PlanTool = "propose_plan"

// asking is what the Lead has put to the user since they last spoke.
type asking struct {
	// said is its last message, and question the last that ended in a question.
	said, question string
	// reminded is set once it has been told which tool to use.
	reminded bool
	// waiting is the kind of what the user must answer before it goes on, and text is that, unless a tool has sent it.
	waiting run.EntryKind
	text    string
}

// Asked says that a tool has sent the user a question or a plan.
func (l *Lead) Asked(kind run.EntryKind) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asking.waiting = kind
}

func (l *Lead) planning() bool { return l.Plan == run.PlanWanted }

// said takes a message that calls no tool.
func (l *Lead) said(text string) {
	for _, report := range l.reports {
		text = strings.Replace(text, report, "", 1)
	}
	text = strings.TrimSpace(text)
	l.asking.said = cmp.Or(text, l.asking.said)
	if endsInQuestion(text) && (l.Terminal || l.state.Decision != Solo) {
		l.asking.question = text
	}
}

var (
	// notOwnWords matches code and quotations.
	notOwnWords = lazy.Regexp("(?s:```.*?```)|`[^`\n]*`|\"[^\"\n]*\"|“[^”\n]*”|(?m:^\\s*>.*$)")
	listItem    = lazy.Regexp(`^\s*([-*•]|\(?\w{1,2}[.)])\s`)
	questionEnd = lazy.Regexp(`[^\s?]\s?\?[*_)]*(\s|$)|[？؟]`)
)

// endsInQuestion reports whether a message's last paragraph, with any list of choices after it, asks something.
func endsInQuestion(text string) bool {
	paragraphs := strings.Split(strings.TrimSpace(notOwnWords().ReplaceAllString(strings.ReplaceAll(text, "\r\n", "\n"), "…")), "\n\n")
	for _, paragraph := range slices.Backward(paragraphs) {
		if questionEnd().MatchString(paragraph) {
			return true
		} else if !listItem().MatchString(paragraph) {
			break
		}
	}
	return false
}

// refusalWhileAsking keeps a Lead that has asked from acting before it has the answer.
func (l *Lead) refusalWhileAsking(tool string) string {
	switch a := l.asking; {
	case a.waiting == run.EntryQuestion && tool == AskTool:
	case a.waiting != "", a.question != "" && tool != AskTool && tool != PlanTool:
		return awaitAnswer
	}
	return ""
}

// awaitUser ends a turn after which the user must speak, and reports whether this is one. A Lead that has only
// written its plan, or whose question may be a mere offer of more help, is first told of the tool for it.
func (l *Lead) awaitUser() (bool, error) {
	a, planning := &l.asking, l.planning() && l.state.Decision != ""
	if a.waiting != "" || a.question == "" && !planning {
		return a.waiting != "", nil
	}
	view, err := l.command(Command{Kind: commandInspect})
	if err != nil {
		return false, err
	}
	mayBeDone := l.state.Decision != "" && !view.Goal.open()
	switch {
	case mayBeDone && !l.Terminal: // nothing makes it go on
		a.question = ""
		return false, nil
	case (planning || mayBeDone) && !a.reminded:
		reminder := askReminder
		if planning {
			reminder = planReminder
		}
		a.reminded, a.question = true, ""
		_, err := l.command(Command{Kind: commandPush, Text: reminder})
		return true, err
	case planning && a.said == "":
		a.waiting, a.text = run.EntryQuestion, noPlan
	case planning && a.question == "":
		a.waiting, a.text = run.EntryPlan, a.said
	default:
		a.waiting, a.text = run.EntryQuestion, a.question
	}
	if view.Goal.armed() {
		_, err = l.command(Command{Kind: commandPauseGoal})
		if err == nil && !l.Terminal {
			err = l.notify(pausedForAnswer)
		}
	}
	return true, cmp.Or(err, l.update(func(s *api.TeamState) { s.Halted = s.Formed }))
}
