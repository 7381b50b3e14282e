package demo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"troupe/internal/render"
	"troupe/internal/run"
)

// Output is where a demo is shown.
type Output struct {
	Out, Progress io.Writer
	// Paced slows the demo to reading speed.
	Paced bool
	Color bool
}

// style is the parameter of an ANSI escape.
type style string

const (
	plain style = "0"
	bold  style = "1"
	faint style = "2"
)

var workerStyles = []style{"36", "35", "33", "32", "34"}

type view struct {
	Output
	mu     sync.Mutex
	labels []string
	// err is the first failure to write.
	err error
}

func (v *view) paint(s style, text string) string {
	text = render.Printable(text)
	if v.Color {
		return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	return text
}

func (v *view) write(painted string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	_, err := fmt.Fprintln(v.Out, painted)
	v.err = cmp.Or(v.err, err)
}

func (v *view) styleOf(label string) style {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !slices.Contains(v.labels, label) {
		v.labels = append(v.labels, label)
	}
	return workerStyles[slices.Index(v.labels, label)%len(workerStyles)]
}

func (v *view) pause(ctx context.Context, d time.Duration) {
	if v.Paced {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
}

func (v *view) line(s style, text string) { v.write(v.paint(s, text)) }

func (v *view) heading(text string) { v.line(bold, "\n"+text) }

func (v *view) output(text string) { v.line(plain, "  "+render.Indent(text, "  ")) }

func (v *view) command(ctx context.Context, text string) {
	v.pause(ctx, 200*time.Millisecond)
	v.write(v.paint(faint, "$ ") + v.paint(plain, text))
}

func (v *view) activity(label string, e run.Entry) {
	const width = 80
	text, s := "", plain
	switch e.Kind {
	case run.EntryCall:
		text = e.Call()
	case run.EntrySteer:
		text = "reads: " + e.Text
	case run.EntryNote:
		text, s = e.Text, faint
	case run.EntryResult:
		// Only the results of the project's tests are worth a line.
		for line := range strings.Lines(e.Text) {
			if strings.HasPrefix(line, "ok ") || strings.HasPrefix(line, "FAIL ") {
				text, s = line, faint
			}
		}
	default:
	}
	if text != "" {
		v.write(v.paint(v.styleOf(label), fmt.Sprintf("  %-6s│ ", label)) + v.paint(s, render.Excerpt(text, width)))
	}
}

func (v *view) outcome(label string, e run.Envelope) {
	verb := map[run.State]string{run.Completed: "finished", run.NeedInput: "asks", run.Failed: "failed"}[e.Status]
	v.write(v.paint(bold+";"+v.styleOf(label), fmt.Sprintf("⟨%s⟩ %s: ", label, verb)) + v.paint(plain, render.Indent(e.Body(), "  ")))
	if m := e.Merge; m != nil {
		v.line(faint, fmt.Sprintf("  changed: %s; merged into %s", e.Changed, m.Branch))
	}
	for _, try := range e.Tries {
		v.line(faint, "  "+try.Line())
	}
}
