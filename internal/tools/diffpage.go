package tools

import (
	"fmt"
	"strings"

	"troupe/internal/api"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	mostFiles = 60
	// noteRoom is what a page keeps free for the lines that say where it is.
	noteRoom = 700
	// longLine is the most of a line that is shown in one piece. Escaping can treble it.
	longLine = 1000
	// lastPage is the furthest that the longest patch which the daemon sends is sure to reach.
	lastPage = api.MaxPatch/maxOutcome - 1
)

// diffPage is a page of changes, counted from 1. The patch must have its first (page+1)*maxOutcome bytes.
// A page ends between lines, or else between words, since half of a secret would pass the mask.
func diffPage(d api.Changes, page int) (string, error) {
	summary := render.Quote(render.Cut(d.Summary(mostFiles), maxOutcome/2)) + "\n  \n"
	patch, at := string(d.Patch), patchPosition{}
	start, end := 0, at.advance(patch, maxOutcome-noteRoom-len(summary))
	heading := summary
	for n := 1; n < page; n++ {
		if end == d.Size {
			return "", run.Errorf(run.InvalidRequest, "there is no page %d; the last is %d", page, n)
		}
		heading = fmt.Sprintf("(page %d; %s)\n", n+1, at.describe())
		start, end = end, at.advance(patch, maxOutcome-noteRoom)
	}
	if page > 1 { // work may have merged since the page before
		heading += fmt.Sprintf("(the patch has %d bytes; if that has changed, start again)\n", d.Size)
	}
	text := heading + quotePatch(patch[start:end])
	if end < d.Size {
		text += fmt.Sprintf("\n(cut, with %d of the patch's %d bytes to come; repeat this call with page=%d, or name a path)", d.Size-end, d.Size, page+1)
	} else if page > 1 {
		text += "\n(the end of the patch)"
	}
	return text, nil
}

func quotePatch(text string) string { return "  " + render.Quote(strings.ToValidUTF8(text, "\uFFFD")) }

// patchPosition is how far a patch has been read.
type patchPosition struct {
	offset     int
	file, hunk string
	midLine    bool
}

// advance reads on for as long as the quoted text fits in room, and returns the new offset.
func (p *patchPosition) advance(patch string, room int) int {
	for p.offset < len(patch) {
		piece := nextPiece(patch[p.offset:])
		if room -= max(len(piece), len(quotePatch(piece+"."))); room < 0 {
			break
		}
		switch {
		case p.midLine:
		case strings.HasPrefix(piece, "diff --git "):
			p.file, p.hunk = piece, ""
		case strings.HasPrefix(piece, "@@ "):
			p.hunk = piece
		}
		p.offset, p.midLine = p.offset+len(piece), !strings.HasSuffix(piece, "\n")
	}
	return p.offset
}

// nextPiece is the first line of text, or the start of a long one.
func nextPiece(text string) string {
	piece := render.Cut(text, longLine)
	if end := strings.IndexByte(piece, '\n'); end >= 0 {
		return piece[:end+1]
	} else if end = strings.LastIndexAny(piece, " \t\"',"); end >= 0 && len(piece) < len(text) {
		return piece[:end+1]
	} else if piece == "" { // no character starts here
		return text[:longLine]
	}
	return piece
}

// describe repeats the headings that a page has lost to the one before it.
func (p *patchPosition) describe() string {
	const enough = 150
	headings := render.Excerpt(strings.ToValidUTF8(strings.TrimPrefix(p.file, "diff --git "), "?"), enough)
	if lines, _, ok := strings.Cut(p.hunk, " @@"); ok {
		headings += " " + lines + " @@"
	}
	if headings = render.Quote(render.Cut(headings, 2*enough)); p.midLine {
		return "the last ended in the middle of a line, in " + headings
	}
	return "the last ended in " + headings
}
