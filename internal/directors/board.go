package directors

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/notify"
	"troupe/internal/render"
	"troupe/internal/run"
)

// boardTick is how often a board with anything going on is renewed.
const boardTick = time.Second

// WatchBoard returns the director's board once its version is not seen, or after a tick while a run is live or unread.
func (cl *Client) WatchBoard(ctx context.Context, seen string) (api.Board, error) {
	e, ticked, tick := cl.reg.engine, false, time.After(boardTick)
	for {
		changed := e.Changed.Next()
		own, ownErr := e.Store.ActiveOf(cl.Caller.Director)
		done, err := e.Store.CountDone(cl.Caller.Director)
		if err := cmp.Or(ownErr, err); err != nil {
			return api.Board{}, err
		}
		board := newBoard(e.Describe(own), done)
		if board.Version != seen || ticked && board.Live+board.Unread > 0 && !cl.Caller.Parked {
			return board, nil
		}
		select {
		case <-changed:
			notify.Rest(ctx, len(own))
		case <-tick:
			ticked = true
		case <-ctx.Done():
			return api.Board{}, context.Cause(ctx)
		}
	}
}

func newBoard(own []api.Listed, done int) api.Board {
	board := api.Board{Version: fmt.Sprint(done)}
	var roster []string
	asking := 0
	for _, l := range own {
		board.Version += fmt.Sprintf(" %s:%s:%t:%t", run.ShortID(l.ID), l.State, l.Read, l.NeedsDirector)
		if l.Unread() {
			board.Unread++
		}
		switch {
		case l.Asking():
			asking++
		case l.State.Ended():
			continue
		case l.State != run.Interrupted && !l.NeedsDirector:
			board.Live++
		}
		board.Panel = append(board.Panel, panelLine(l))
		roster = append(roster, fmt.Sprintf("%s state=%s %s", l.ID, l.State, render.Field("label", l.Name())))
	}
	if len(own)+done > 0 {
		board.Footer = fmt.Sprintf("dsh: %d running · %d done", board.Live, done)
	}
	if asking > 0 {
		board.Footer += fmt.Sprintf(" · %d asking", asking)
	}
	if len(roster) > 0 {
		board.Roster = "Your DSH workers when this conversation was last compacted. Do not start them again; " +
			"dsh_wait repeats a need_input run's question.\n" + strings.Join(roster, "\n")
	}
	return board
}

func panelLine(l api.Listed) string {
	activity := cmp.Or(l.Doing(), string(l.State))
	return fmt.Sprintf("%s · %s · %s · %s", render.Excerpt(l.Name(), 40), render.Span(l.Took(time.Now())), l.Usage.Short(), activity)
}
