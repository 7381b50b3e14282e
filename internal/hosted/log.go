package hosted

import (
	"cmp"
	"context"
	"log/slog"

	"troupe/internal/crew"
	"troupe/internal/run"
	"troupe/internal/store"
)

// The kinds of line in a Lead's log, besides those of package team.
const (
	LineUser     = "user"
	LineLead     = "lead"
	LineCall     = "call"
	LineQuestion = "question"
	// lineTrailing is the message in a user's command. It is not shown, as the command is.
	lineTrailing = "trailing"
)

const (
	pageLines = 200
	// maxLine bounds what the log keeps of one line. The session has all of it.
	maxLine = 256 << 10
)

func (l *lead) record(kind, text string) {
	text = run.Abridge(text, maxLine, "\n[cut]")
	if err := l.client.Store().AddLeadLine(l.row.Session, store.LeadLine{Kind: kind, Text: text}); err != nil {
		slog.Error("store a Lead's line", "session", l.row.Session, "error", err)
	}
	l.leads.changed.Fire()
}

// FollowRequest asks for a Lead's log after a line.
type FollowRequest struct {
	Session string `json:"session"`
	After   int64  `json:"after"`
	// Asking is that of the last page.
	Asking bool `json:"asking"`
}

// Page is more of a Lead's log, or else what has changed.
type Page struct {
	Lines []store.LeadLine `json:"lines,omitempty"`
	// Asking is set while the Lead waits for the user.
	Asking bool `json:"asking,omitempty"`
	// Summary is set once the log is at its end, and the Lead has ended.
	Summary *Summary `json:"summary,omitempty"`
}

// Follow waits until there is something new to show.
func (ls *Leads) Follow(ctx context.Context, cl *crew.Client, req FollowRequest) (Page, error) {
	st := cl.Store()
	for {
		changed := ls.changed.Next()
		l := ls.liveIn(cl.Project())
		live := l != nil && l.row.Session == req.Session
		asking := live && l.asking.Load()
		lines, linesErr := st.LeadLines(req.Session, req.After, pageLines)
		unread, err := st.UnreadLeadLines(req.Session)
		page := Page{Lines: lines, Asking: asking && len(unread) == 0 && len(lines) < pageLines}
		if err := cmp.Or(linesErr, err); err != nil || len(lines) > 0 || page.Asking != req.Asking {
			return page, err
		}
		if !live {
			page.Summary, err = summarize(st, req.Session)
			return page, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return Page{}, context.Cause(ctx)
		}
	}
}
