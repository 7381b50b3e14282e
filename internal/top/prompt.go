package top

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// prompt asks for a line of text, or for a yes. Bubbles has such a field, but its clipboard package searches
// PATH whenever the program starts, and troupe starts in front of every command of every worker.
type prompt struct {
	label string
	// about is shown above it, such as the question being answered.
	about string
	// confirms is set if it takes y, and any other key as no.
	confirms bool
	accept   func(text string) tea.Cmd
	// edited, if set, is told of every change.
	edited func(text string)

	text   []rune
	cursor int
}

func (p *prompt) insert(text string) {
	p.text = slices.Insert(p.text, p.cursor, []rune(text)...)
	p.cursor += len([]rune(text))
}

func (p *prompt) cutBack(to int) { p.text, p.cursor = slices.Delete(p.text, to, p.cursor), to }

func (p *prompt) edit(key tea.KeyPressMsg) {
	switch key.String() {
	case "left", "ctrl+b":
		p.cursor = max(p.cursor-1, 0)
	case "right", "ctrl+f":
		p.cursor = min(p.cursor+1, len(p.text))
	case "home", "ctrl+a":
		p.cursor = 0
	case "end", "ctrl+e":
		p.cursor = len(p.text)
	case "backspace", "ctrl+h":
		p.cutBack(max(p.cursor-1, 0))
	case "delete", "ctrl+d":
		p.text = slices.Delete(p.text, p.cursor, min(p.cursor+1, len(p.text)))
	case "ctrl+u":
		p.cutBack(0)
	case "ctrl+w", "alt+backspace":
		before := strings.TrimRight(string(p.text[:p.cursor]), " ")
		p.cutBack(len([]rune(before[:strings.LastIndex(before, " ")+1])))
	default:
		p.insert(key.Text)
	}
}

// view is the prompt's line, scrolled to keep the cursor in sight, and the cursor's column.
func (p *prompt) view(width int) (line, int) {
	label := line{{bold, p.label + " "}}
	room := max(width-label.width()-1, 1)
	shown := func(text []rune) string { return flat(strings.ReplaceAll(printable(string(text)), "\n", "↵")) }
	typed := p.text[max(p.cursor-room, 0):p.cursor]
	for ansi.StringWidth(shown(typed)) > room {
		typed = typed[1:]
	}
	upToCursor := line{label[0], {plain, shown(typed)}}
	return append(upToCursor, span{plain, shown(p.text[p.cursor:min(p.cursor+room, len(p.text))])}), upToCursor.width()
}
