package top

import (
	"fmt"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// pager scrolls through a transcript or a diff.
type pager struct {
	title string
	// worker is whose it is, and what the keys act on.
	worker worker
	// hang indents the rest of a line that is too long.
	hang int

	text []span
	// rows are the first so many of text, wrapped to width.
	rows           []line
	wrapped, width int
	offset, height int
	// following keeps the end in view as the text grows.
	following bool

	transcript *transcript
}

// add appends a text, each line in the style that it calls for.
func (p *pager) add(text string, styleOf func(line string) ansi.Style) {
	for row := range strings.SplitSeq(printable(text), "\n") {
		p.text = append(p.text, span{styleOf(row), row})
	}
}

func (p *pager) wrap(width int) {
	if width != p.width {
		p.rows, p.wrapped, p.width = nil, 0, width
	}
	hang := min(p.hang, width/2)
	for _, s := range p.text[p.wrapped:] {
		head := ansi.Truncate(s.text, width, "")
		p.rows = append(p.rows, line{{s.style, head}})
		if rest := strings.TrimPrefix(s.text, head); rest != "" {
			for row := range strings.SplitSeq(ansi.Hardwrap(rest, max(width-hang, 2), true), "\n") {
				p.rows = append(p.rows, line{{s.style, gap(hang) + row}})
			}
		}
	}
	p.wrapped = len(p.text)
}

func (p *pager) move(by int) {
	last := max(len(p.rows)-p.height, 0)
	p.offset = min(max(p.offset+by, 0), last)
	p.following = p.transcript != nil && p.offset == last
}

func (p *pager) view(width, height int) []line {
	p.wrap(width)
	p.height = max(height-1, 1)
	if p.following {
		p.move(math.MaxInt32)
	}
	p.offset = min(p.offset, max(len(p.rows)-p.height, 0))
	end := min(p.offset+p.height, len(p.rows))
	position := fmt.Sprintf("%d of %d lines", end, len(p.rows))
	if p.following && !p.worker.State.Ended() {
		position = "following"
	}
	title := rule(line{{bold, p.title}, {states[p.worker.rank()].style, " " + string(p.worker.State)}}, position, width)
	return fill(append([]line{title}, p.rows[p.offset:end]...), height)
}
