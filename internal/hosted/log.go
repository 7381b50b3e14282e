package hosted

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	"troupe/internal/crew"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/team"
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
	if len(text) > maxLine {
		text = run.Cut(text, maxLine) + "\n[cut]"
	}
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

// Summary is how a Lead ended, and what came of it.
type Summary struct {
	State string `json:"state"`
	// Team is set if one was ever formed.
	Team bool `json:"team"`
	// Unfinished has a line for each run or branch that still needs something.
	Unfinished []string  `json:"unfinished,omitempty"`
	Lead       run.Usage `json:"lead"`
	Reporter   run.Usage `json:"reporter"`
	Workers    run.Usage `json:"workers"`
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

func summarize(st *store.Store, session string) (*Summary, error) {
	director := crew.HostedPrefix + session
	row, err := st.Lead(session)
	if err == nil && row.State == Running {
		err = run.Errorf(run.InvalidRequest, "the team was interrupted, and goes on by itself only with the DSH and provider "+
			"settings that it had; `troupe team --resume` goes on with these")
	}
	s := &Summary{State: row.State}
	standing, standingErr := st.Standing(director)
	active, activeErr := st.ActiveOf(director)
	var spentErrs [3]error
	s.Lead, spentErrs[0] = st.SpentBy(spender(session))
	s.Reporter, spentErrs[1] = st.SpentBy(team.ReporterOf(session))
	s.Workers, spentErrs[2] = st.SpentUnder(director)
	s.Team = standing.Formed
	for _, r := range slices.DeleteFunc(active, func(r run.Run) bool { return r.State.Ended() && !r.Asking() }) {
		s.Unfinished = append(s.Unfinished, "⟨"+r.Name()+"⟩ is "+string(r.State))
	}
	return s, cmp.Or(err, standingErr, activeErr, cmp.Or(spentErrs[:]...))
}
