package tools

import (
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	// cardLines is how much of a running worker's output a card has, and maxCardLines how much of a result.
	cardLines    = 5
	maxCardLines = 60
	cardWidth    = 400
)

// Tone is how a card is coloured.
type Tone string

// The tones.
const (
	Good    Tone = "success"
	Waiting Tone = "warning"
	Bad     Tone = "error"
	Neutral Tone = "muted"
)

var marks = map[Tone]string{Good: "✓ ", Waiting: "⏳ ", Bad: "✗ "}

// Card is a result as the user sees it. No model reads it.
type Card struct {
	Tone  Tone     `json:"tone"`
	Title string   `json:"title"`
	Lines []string `json:"lines,omitempty"`
}

// newCard takes its title from the first line of text.
func newCard(tone Tone, text string) Card {
	lines := splitLines(text)
	return Card{Tone: tone, Title: marks[tone] + lines[0], Lines: lines[1:min(len(lines), maxCardLines)]}
}

func splitLines(text string) []string {
	lines := strings.Split(strings.TrimRight(render.Printable(text), "\n"), "\n")
	for i, line := range lines {
		lines[i] = render.Abridge(line, cardWidth, "…")
	}
	return lines
}

func cardName(r run.Run) string {
	if r.Label == "" {
		return run.ShortID(r.ID)
	}
	return fmt.Sprintf("%s (%s)", r.Label, run.ShortID(r.ID))
}

func listCard(own []api.Listed, orphans int) Card {
	lines := []string{fmt.Sprintf("%d active", len(own))}
	if orphans > 0 {
		lines[0] += fmt.Sprintf(" · %d left by other directors", orphans)
	}
	for _, l := range own {
		lines = append(lines, fmt.Sprintf("%s · %s", cardName(l.Run), l.State))
	}
	return newCard(Neutral, strings.Join(lines, "\n"))
}

func startedCard(verb string, s api.Started) Card {
	name := cardName(s.Run)
	if s.State == run.Queued {
		return newCard(Waiting, "queued "+name)
	}
	return newCard(Good, fmt.Sprintf("%s %s · pid %d", verb, name, s.PID))
}

func outcomeCard(o api.Outcome) Card {
	tone, verdict := Good, string(o.Envelope.State())
	if o.Envelope.Error != nil {
		tone = Bad
	} else if o.Run.State == run.NeedInput {
		tone, verdict = Waiting, o.Run.Name()+" asks"
	}
	title := strings.Join(append([]string{verdict}, o.Envelope.Facts()...), " · ")
	return newCard(tone, title+"\n"+render.Cut(o.Envelope.Body(), maxOutcome))
}

// runningCard shows the last lines of the first run's output.
func runningCard(going []run.Run, output []run.Entry) Card {
	var names, lines []string
	for _, r := range going {
		names = append(names, r.Name())
	}
	for _, e := range output {
		if e.Kind == run.EntryCall {
			e.Text = render.Excerpt(e.Call(), cardWidth)
		}
		lines = append(lines, splitLines(e.Text)...)
	}
	card := newCard(Waiting, "still running · "+strings.Join(names, ", "))
	card.Lines = lines[max(0, len(lines)-cardLines):]
	return card
}
