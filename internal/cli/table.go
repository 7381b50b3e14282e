package cli

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// table aligns rows by the cells that their text takes on a terminal, which tabwriter cannot.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// lines cuts each row to width, unless that is zero.
func (t table) lines(width int) []string {
	var widths []int
	for _, row := range t {
		widths = append(widths, make([]int, max(len(row)-len(widths), 0))...)
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	lines := make([]string, len(t))
	for n, row := range t {
		for i, cell := range row {
			lines[n] += cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2)
		}
		lines[n] = strings.TrimRight(lines[n], " ")
		if width > 0 {
			lines[n] = ansi.Truncate(lines[n], width, "…")
		}
	}
	return lines
}

// printTable is for a terminal. A pipe gets the lines that scripts rely on.
func (a *app) printTable(t table) {
	a.print(strings.Join(t.lines(terminalWidth()), "\n"))
}

// terminalWidth is zero if standard output is no terminal.
func terminalWidth() int {
	width, _, _ := term.GetSize(int(os.Stdout.Fd()))
	return width
}
