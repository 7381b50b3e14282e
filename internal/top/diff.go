package top

import (
	"fmt"
	"strings"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"troupe/internal/api"
	"troupe/internal/render"
)

// maxPatch is as much of a patch as the screen can lay out without a stall.
const maxPatch = 2 << 20

type diffRead struct {
	pager *pager
	diff  api.Changes
	err   error
}

func (m *model) diff(w worker) tea.Cmd {
	return m.readDiff(w, "diff of "+w.called(), api.DiffRequest{Run: w.ID})
}

func (m *model) diffAll(w worker) tea.Cmd {
	return m.readDiff(w, "all that would land with "+w.called(), api.DiffRequest{Run: w.landing.Merges[0].Run, Landing: true})
}

func (m *model) readDiff(w worker, title string, req api.DiffRequest) tea.Cmd {
	p := &pager{title: title, worker: w, hang: 1}
	m.show(p)
	req.Limit = maxPatch
	return func() tea.Msg {
		diff, err := api.Diff.Call(m.source.ctx, m.source.shellIn(w.Project), req)
		return diffRead{pager: p, diff: diff, err: err}
	}
}

func (m *model) showDiff(read diffRead) {
	p, diff := read.pager, read.diff
	switch {
	case read.err != nil:
		m.show(nil)
		m.notice = failure(read.err)
		return
	case len(diff.Files) == 0:
		p.add(api.NoChanges, all(plain))
		return
	case len(diff.Patch) < diff.Size:
		p.add(fmt.Sprintf("Only the first %d MiB are here. For the rest: troupe diff --path FILE", maxPatch>>20), all(yellow))
	}
	p.add(render.Indent(diff.Summary(len(diff.Files)), "  ")+"\n", all(plain))
	p.add(strings.TrimSuffix(string(diff.Patch), "\n"), patchStyle)
}

func all(style ansi.Style) func(string) ansi.Style { return func(string) ansi.Style { return style } }

func patchStyle(row string) ansi.Style {
	switch {
	case strings.HasPrefix(row, "diff "):
		return bold
	case strings.HasPrefix(row, "@@"):
		return cyan
	}
	return changeStyle(row, plain)
}
