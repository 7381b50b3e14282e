package run

import (
	"fmt"
	"strings"
	"time"

	"troupe/internal/render"
)

// An output or an edit is abridged to this many lines at each end, of this many bytes.
const (
	edgeLines = 10
	lineBytes = 400
)

// margin starts every line that comes from a model or a tool, so that none can pass for a heading.
const margin = "         "

// Render is the entry as a transcript shows it. Unless full, long outputs and edits are abridged.
func (e Entry) Render(full bool) string {
	headed := func(text string) string {
		return e.Time.Local().Format(time.TimeOnly) + " " + render.Indent(text, margin+"  ")
	}
	switch e.Kind {
	case EntryBrief:
		if e.Text == "" {
			return headed("run " + e.RunID)
		}
		return headed("run "+e.RunID) + "\n" + headed("director: "+e.Text)
	case EntrySteer:
		return headed("director: " + e.Text)
	case EntryText:
		return headed("worker: " + e.Text)
	case EntryCall:
		args := e.Args()
		return headed(e.Call()) + quote("- ", args.Old, full) + quote("+ ", args.New+args.Content, full)
	case EntryResult:
		if strings.TrimSpace(e.Text) == "" {
			return margin + "|"
		}
		return quote("| ", e.Text, full)[1:]
	case EntryUsage:
		return fmt.Sprintf("%s(tokens: %s)", margin, e.Usage)
	case EntryEnd:
		return headed(e.Text) + fmt.Sprintf("\n%s(total tokens: %s)", margin, e.Usage)
	case EntryDecision, EntryWork, EntryReport, EntryQuestion, EntryPlan, EntrySpawn, EntryAnswer, EntrySend:
		return headed(string(e.Kind) + ": " + e.Text)
	default:
		return headed("troupe: " + e.Text)
	}
}

// quote puts each line of text after a line break, the margin and a mark.
func quote(mark, text string, full bool) string {
	if text == "" {
		return ""
	}
	lines := strings.Split(strings.TrimRight(render.Printable(text), "\n"), "\n")
	var quoted strings.Builder
	for i, line := range lines {
		hidden := len(lines) - 2*edgeLines
		switch {
		case full:
		case hidden > 1 && i == edgeLines:
			line = fmt.Sprintf("… %d more lines", hidden)
		case hidden > 1 && i > edgeLines && i < edgeLines+hidden:
			continue
		default:
			line = render.Abridge(line, lineBytes, "…")
		}
		quoted.WriteString("\n" + margin + mark + line)
	}
	return quoted.String()
}
