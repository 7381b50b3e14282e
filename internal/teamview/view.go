// Package teamview words a Lead's transcript for a terminal or a file.
package teamview

import (
	"cmp"
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/autoteam"
	"troupe/internal/lazy"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	width     = 160
	workLines = 4
	// margin is as wide as a speaker's column, so that no line of a model's text can pass for another speaker's.
	margin = "          "
)

var (
	// longID matches a run's id or a commit's.
	longID = lazy.Regexp(`\b([0-9a-f]{8})(?:-[0-9a-f-]{27}|[0-9a-f]{32})\b`)
	// forTheLead matches the lines of an outcome that mean nothing to the user.
	forTheLead = lazy.Regexp(`^(\(reply:|model:|session:|changed: nothing$|$)`)
	// inSummary matches the endings of which the summary says enough.
	inSummary = lazy.Regexp(`^(completed$|need_input$|error \[killed\])`)
	asks      = lazy.Regexp(`^⟨[^⟩]*⟩ asks: `)
	started   = lazy.Regexp(`^(started|queued) (\S+)(?: \(pid \d+\))? label=("(?:[^"\\]|\\.)*"|\S+).*`)
)

// View turns entries into text that is safe to print.
type View struct {
	Color bool
	// reports are those that the Lead has yet to pass on.
	reports []string
	// lastText is the Lead's last message.
	lastText string
}

// Line is an entry's text, which is empty if it is not to be shown.
func (v *View) Line(e run.Entry) string {
	switch e.Kind {
	case run.EntrySteer:
		return v.say("1", "you", e.Text)
	case run.EntryText:
		v.lastText = strings.TrimSpace(v.withoutReports(e.Text))
		return v.say("36", "lead", v.lastText)
	case run.EntryCall:
		if e.Tool == autoteam.AskTool {
			return v.say("1;33", "lead asks", e.Args().Question)
		} else if !autoteam.IsOwnTool(e.Tool) && !strings.HasSuffix(e.Tool, "_goal") {
			return v.say("2", "", render.Excerpt(e.Call(), width))
		}
	case run.EntryQuestion:
		if e.Tool == "" && e.Text == v.lastText { // a call, like a message, has been shown
			return v.Note("The Lead waits for your answer.")
		} else if e.Tool == "" {
			return v.say("1;33", "lead asks", e.Text)
		}
	case run.EntryPlan:
		return v.say("1;33", "plan", e.Text) + "\n" + v.Note(run.PlanPrompt)
	case run.EntrySpawn:
		return v.say("36", "brief", e.Text)
	case run.EntryAnswer:
		return v.say("36", "answer", e.Text)
	case run.EntrySend:
		return v.say("36", "steer", e.Text)
	case run.EntryDecision:
		return v.say("1", "decision", e.Text)
	case run.EntryReport:
		v.reports = append(v.reports, e.Text)
		return v.say("35", "report", e.Text)
	case run.EntryWork:
		return v.say("32", "workers", abridge(e.Text))
	case run.EntryNote:
		return v.Note(e.Text)
	case run.EntryEnd:
		if line := strings.TrimPrefix(e.Text, run.Errorf(run.Paused, "").Line()); !inSummary().MatchString(line) {
			return v.Note(line)
		}
	default:
	}
	return ""
}

// Note is a remark of troupe's own.
func (v *View) Note(text string) string { return v.say("33", "troupe", text) }

// withoutReports leaves out what the Lead passes on, which the user has just read.
func (v *View) withoutReports(text string) string {
	for _, report := range v.reports {
		text = strings.Replace(text, report, "", 1)
	}
	v.reports = v.reports[max(0, len(v.reports)-2):]
	return text
}

func (v *View) say(style, speaker, text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	speaker, text = fmt.Sprintf("%-*s", len(margin), speaker), render.Indent(text, margin)
	switch {
	case !v.Color:
		return speaker + text
	case strings.TrimSpace(speaker) == "":
		return speaker + "\x1b[" + style + "m" + text + "\x1b[0m"
	}
	return "\x1b[" + style + "m" + speaker + "\x1b[0m" + text
}

// Model says which model leads, and suggests a stronger one than the workers'.
func Model(opened api.OpenedTeam) string {
	text := "The Lead is " + opened.Model.String()
	if opened.Model == (run.Model{}) { // a Lead from an older store
		return ""
	} else if !opened.Lead.WorkersModel || opened.Lead.Decide == autoteam.Solo {
		return text + "."
	}
	text += ", the workers' own model. A stronger one plans and reviews better: "
	if opened.Lead.Stronger != "" {
		return text + "give --model " + opened.Lead.Stronger + ", or set `team.model`."
	}
	return text + "give --model, or set `team.model`. `troupe models` lists them."
}

// abridge keeps a worker's question, the start of its other texts, and all of troupe's facts about it.
func abridge(text string) string {
	var kept []string
	quoted, question := 0, false
	for line := range strings.SplitSeq(text, "\n") {
		quoted++
		if !strings.HasPrefix(line, " ") {
			quoted, question = 0, asks().MatchString(line)
		}
		switch {
		case question:
			kept = append(kept, line)
		case quoted == workLines:
			kept = append(kept, "  …")
		case quoted > 0 && quoted < workLines:
			kept = append(kept, "  "+render.Excerpt(line, width))
		case quoted == 0 && !forTheLead().MatchString(line):
			line = started().ReplaceAllString(longID().ReplaceAllString(line, "$1"), "⟨$3⟩ $1 as $2")
			kept = append(kept, render.Excerpt(line, 2*width))
		}
	}
	return strings.Join(kept, "\n")
}

// Summary is the last that a user reads.
func (v *View) Summary(s api.TeamSummary) string {
	var verdict string
	switch {
	case s.Error == nil && s.Formed:
		verdict = "the goal is complete"
	case s.Error == nil:
		verdict = "done"
	default:
		ended := map[run.Code]string{run.KilledByRequest: "stopped", run.Paused: "paused", run.BudgetExceeded: "paused"}[s.Error.Code]
		verdict = cmp.Or(ended, "failed") + "; `troupe team --resume [MESSAGE]` goes on"
	}
	lines := []string{"", v.say("1", "result", verdict)}
	tokens := s.Lead.Plus(s.Reporter).Plus(s.Workers).String()
	if s.Formed {
		tokens += fmt.Sprintf(" (lead %s, reporter %s, workers %s)", s.Lead.Count(), s.Reporter.Count(), s.Workers.Count())
		lines = append(lines, v.say("1", "landed", cmp.Or(strings.Join(s.Landed, "\n"), "nothing")))
	}
	if len(s.Files) > 0 {
		lines = append(lines, v.say("1", "files", strings.Join(s.Files, "\n")))
	}
	if len(s.Left) > 0 {
		lines = append(lines, v.say("1", "left", strings.Join(s.Left, "\n")))
	}
	return strings.Join(append(lines, v.say("1", "tokens", tokens)), "\n")
}
