package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"troupe/internal/crew"
	"troupe/internal/run"
)

// boardTick is how often a board with anything going on is renewed.
const boardTick = time.Second

// Board is a director's runs at a glance.
type Board struct {
	// Version changes when a run starts, ends, changes state or is read.
	Version string `json:"version"`
	// Live counts the runs that can get on unaided, and Unread the outcomes that wait.
	Live   int `json:"live"`
	Unread int `json:"unread"`
	// Panel, a line for each worker, and Footer are for the user.
	Panel  []string `json:"panel,omitempty"`
	Footer string   `json:"footer,omitempty"`
	// Roster reminds a model of its workers after its context was compacted.
	Roster string `json:"roster,omitempty"`
}

// Watch returns the board once its version is not seen, or after a tick while a run is live or unread.
func Watch(ctx context.Context, client *crew.Client, seen string) (Board, error) {
	ticked, tick := false, time.After(boardTick)
	for {
		changed := client.Changed()
		own, ownErr := client.Own()
		done, err := client.Done()
		if err := cmp.Or(ownErr, err); err != nil {
			return Board{}, err
		}
		board := newBoard(own, done)
		if board.Version != seen || ticked && board.Live+board.Unread > 0 && !client.Parked {
			return board, nil
		}
		select {
		case <-changed:
		case <-tick:
			ticked = true
		case <-ctx.Done():
			return Board{}, context.Cause(ctx)
		}
	}
}

func newBoard(own []crew.Listed, done int) Board {
	board := Board{Version: fmt.Sprint(done)}
	var roster []string
	asking := 0
	for _, l := range own {
		board.Version += fmt.Sprintf(" %s:%s:%t:%t", run.ShortID(l.ID), l.State, l.Read, l.Blocked)
		if l.State.Ended() && !l.Read {
			board.Unread++
		}
		switch {
		case l.Asking():
			asking++
		case l.State.Ended():
			continue
		case l.State != run.Interrupted && !l.Blocked:
			board.Live++
		}
		board.Panel = append(board.Panel, panelLine(l))
		roster = append(roster, fmt.Sprintf("%s state=%s %s", l.ID, l.State, run.Field("label", l.Name())))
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

func panelLine(l crew.Listed) string {
	activity := cmp.Or(l.Doing(), string(l.State))
	return fmt.Sprintf("%s · %s · %s tokens · %s", run.Excerpt(l.Name(), 40), run.Span(l.Took(time.Now())), run.Count(l.Usage.Billed()), activity)
}
