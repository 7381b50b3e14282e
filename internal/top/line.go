package top

import (
	"strings"

	"troupe/internal/render"

	"github.com/charmbracelet/x/ansi"
)

var (
	plain   ansi.Style
	bold    = plain.Bold()
	faint   = plain.Faint()
	inverse = plain.Reverse(true)
	red     = plain.ForegroundColor(ansi.Red)
	green   = plain.ForegroundColor(ansi.Green)
	yellow  = plain.ForegroundColor(ansi.Yellow)
	magenta = plain.ForegroundColor(ansi.Magenta)
	cyan    = plain.ForegroundColor(ansi.Cyan)
)

// span is a text in one style. The text may be anyone's.
type span struct {
	style ansi.Style
	text  string
}

// line is a row of the screen.
type line []span

// render is the only way to the terminal, so nothing gets there that could steer it or leave its row.
func (l line) render(width int) string {
	var out strings.Builder
	for _, s := range l {
		text := ansi.Truncate(flat(s.text), width, "…")
		width -= ansi.StringWidth(text)
		out.WriteString(s.style.Styled(text))
		if width <= 0 {
			break
		}
	}
	return out.String()
}

func (l line) width() (cells int) {
	for _, s := range l {
		cells += ansi.StringWidth(flat(s.text))
	}
	return cells
}

func printable(text string) string { return strings.ReplaceAll(render.Printable(text), "\t", "    ") }

func flat(text string) string { return strings.ReplaceAll(printable(text), "\n", " ") }

// left and right fit a text to exactly so many cells.
func left(text string, cells int) string {
	text = ansi.Truncate(flat(text), cells, "…")
	return text + gap(cells-ansi.StringWidth(text))
}

func right(text string, cells int) string { return gap(cells-ansi.StringWidth(text)) + text }

func gap(cells int) string { return strings.Repeat(" ", max(cells, 0)) }

// apart puts one line at each end of a row. The first gives way when there is no room for both.
func apart(start, end line, width int) line {
	room := max(width-end.width()-1, 0)
	var fitted line
	for _, s := range start {
		s.text = ansi.Truncate(flat(s.text), room, "…")
		room -= ansi.StringWidth(s.text)
		fitted = append(fitted, s)
	}
	return append(append(fitted, span{plain, gap(room + 1)}), end...)
}

// paragraph wraps a text at words, to at most limit lines.
func paragraph(style ansi.Style, text string, width, limit int) []line {
	if text = strings.TrimSpace(printable(text)); text == "" || limit < 1 {
		return nil
	}
	rows := strings.Split(ansi.Wrap(text, max(width, 2), ""), "\n")
	if len(rows) > limit {
		rows = rows[:limit]
		rows[limit-1] += " …"
	}
	lines := make([]line, len(rows))
	for i, row := range rows {
		lines[i] = line{{style, row}}
	}
	return lines
}

// fill pads or cuts lines to a height.
func fill(lines []line, height int) []line {
	filled := make([]line, max(height, 0))
	copy(filled, lines)
	return filled
}
