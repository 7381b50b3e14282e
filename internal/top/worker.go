package top

import (
	"cmp"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

// worker is a row: a worker's newest run, and its question, result or error if it has ended.
type worker struct {
	api.Listed
	summary string
	held    bool
	// landing is the integration branch on which its work waits, if any does.
	landing *api.Unlanded
}

func (w worker) director() api.Director { return api.Director{Project: w.Project, Name: w.Director} }

func (w worker) doing() string {
	if w.State == run.Completed && w.summary != "" && w.Doing() != "" {
		return w.Doing() + " · " + w.summary
	}
	return cmp.Or(w.summary, w.Doing())
}

// called is the worker in a prompt, where a long label must not push the question out of sight.
func (w worker) called() string { return "⟨" + ansi.Truncate(flat(w.Name()), 24, "…") + "⟩" }

// states are in the order in which they are listed and counted.
var states = []struct {
	state run.State
	style ansi.Style
}{
	{run.NeedInput, yellow}, {run.Failed, red}, {run.Interrupted, yellow},
	{run.Running, cyan}, {run.Merging, magenta}, {run.Queued, plain}, {run.Completed, green}, {run.Killed, red},
}

func (w worker) rank() int {
	for i, s := range states {
		if s.state == w.State {
			return i
		}
	}
	return len(states) - 1
}

// place is where the worker is listed among its director's.
func (w worker) place() int {
	if w.Settled() {
		return len(states)
	}
	return w.rank()
}

// columns lays out a row. The name takes what it needs, up to a fifth of the width.
type columns struct{ name, machine, cost, width int }

func newColumns(workers []worker, width int) columns {
	name, cost := len("WORKER"), len("COST")
	machine := 0 // the column is there only if some worker is elsewhere
	for _, w := range workers {
		name = max(name, ansi.StringWidth(flat(w.Name())))
		cost = max(cost, len(w.Usage.Cost()))
		if w.Machine != "" {
			machine = max(machine, len("MACHINE"), min(len(w.Machine), 16))
		}
	}
	return columns{name: min(name, max(width/5, 12)), machine: machine, cost: cost, width: width}
}

func (c columns) cells(mark, name, state, took, tokens, cost, machine, doing string) [3]string {
	cells := [3]string{mark + " " + left(name, c.name) + "  ", left(state, len(run.Interrupted)), right(took, 7) + right(tokens, 8) + right(cost, c.cost+2) + "  "}
	if c.machine > 0 {
		cells[2] += left(flat(machine), c.machine) + "  "
	}
	cells[2] += left(doing, c.width-ansi.StringWidth(strings.Join(cells[:], "")))
	return cells
}

func (c columns) heading() line {
	cells := c.cells(" ", "WORKER", "STATE", "TIME", "TOKENS", "COST", "MACHINE", "DOING")
	return line{{faint, strings.Join(cells[:], "")}}
}

func (c columns) row(w worker, selected bool, now time.Time) line {
	mark := " "
	if selected {
		mark = ">"
	}
	cells := c.cells(mark, w.Name(), string(w.State), render.Span(w.Took(now)), w.Usage.Count(), w.Usage.Cost(), w.machine(),
		render.Excerpt(w.doing(), 4*c.width))
	switch {
	case selected:
		return line{{inverse, strings.Join(cells[:], "")}}
	case w.Settled():
		return line{{faint, strings.Join(cells[:], "")}}
	}
	return line{{plain, cells[0]}, {states[w.rank()].style, cells[1]}, {plain, cells[2]}}
}

// machine is empty until the worker has one.
func (w worker) machine() string {
	if w.State == run.Queued && w.Machine == "" {
		return ""
	}
	return run.MachineName(w.Machine)
}
