package top

import (
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
)

// detailLines is the room for the selected worker's details. It is fixed, so that the list does not jump.
const detailLines = 2

func (m *model) View() tea.View {
	top := []line{m.board.summary(m.width), m.board.mergeQueue(m.width)}
	last, column := m.lastLine()
	bottom := append(m.details(), last)
	var middle []line
	if room := m.height - len(top) - len(bottom); m.pager != nil {
		middle = m.pager.view(m.width, room)
	} else {
		middle = m.board.view(m.width, room, time.Now())
	}
	// On a tiny screen the top gives way, so that no prompt is ever out of sight.
	lines := slices.Concat(top, middle, bottom)
	var rows []string
	for _, l := range lines[max(len(lines)-m.height, 0):] {
		rows = append(rows, l.render(m.width))
	}
	view := tea.NewView(strings.Join(rows, "\n"))
	view.AltScreen = true
	if m.prompt != nil {
		view.Cursor = tea.NewCursor(column, m.height-1)
	}
	return view
}

// details are the lines above the last: what went wrong, what a prompt is about, or what the selected worker is doing.
func (m *model) details() []line {
	w, chosen := m.subject()
	shown, limit := notice{}, m.height/2
	switch {
	case m.prompt != nil:
		shown.text = m.prompt.about
	case m.notice.text != "":
		shown = m.notice
	case m.lost != nil:
		shown = notice{red, "Not live, and trying again: " + m.lost.Error()}
	case m.board.SettingsError != "":
		shown = notice{red, m.board.SettingsError}
	case m.pager == nil && chosen:
		shown.text, limit = w.doing(), detailLines
	}
	text, heading := paragraph(shown.style, shown.text, m.width, limit), line{{faint, strings.Repeat("─", m.width)}}
	if m.pager != nil {
		return append([]line{heading}, text...)
	}
	if chosen {
		heading = m.board.about(w, m.width)
	}
	return append([]line{heading}, fill(text, max(len(text), detailLines))...)
}

// lastLine is the prompt and its cursor's column, or else the keys that apply.
func (m *model) lastLine() (keys line, column int) {
	if m.prompt != nil {
		return m.prompt.view(m.width)
	}
	hint := func(key, name string) { keys = append(keys, span{bold, key}, span{faint, " " + name + "  "}) }
	w, chosen := m.subject()
	if chosen && (m.pager == nil || m.pager.transcript == nil) {
		hint("enter", "transcript")
	}
	for _, a := range actions {
		if chosen && a.applies(w) {
			hint(a.key, a.name)
		}
	}
	if m.pager != nil {
		hint("↑↓", "scroll")
		hint("esc", "back")
		return keys, 0
	}
	hint("/", "find")
	hint("q", "quit")
	return keys, 0
}
