package cli

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/teamview"
)

// teamScreen is a terminal, or a pair of streams, attached to a Lead.
type teamScreen struct {
	*app
	view teamview.View
	next api.FollowTeamRequest

	mu sync.Mutex
	// typed has the messages that the terminal has already echoed.
	typed sync.Map
	// sent counts the user's messages, so that an ending which one has crossed is not taken for the last.
	sent atomic.Int64
}

// listen sends each line of input to the Lead.
func (s *teamScreen) listen(ctx context.Context) {
	lines := bufio.NewScanner(s.stdin)
	lines.Buffer(nil, 2*api.MaxText)
	for lines.Scan() && ctx.Err() == nil {
		message := api.OpenTeamRequest{RequestID: uuid.NewString(), Resume: true, Text: strings.TrimSpace(lines.Text())}
		if message.Text == "" {
			continue
		}
		if s.stdinTTY && s.stdoutTTY {
			s.typed.Store(message.Text, true)
		}
		s.mu.Lock()
		_, err := call(ctx, s.app, api.OpenTeam, message)
		s.sent.Add(1)
		s.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			s.progress("your message was not sent: %v", err)
		}
	}
	if err := lines.Err(); err != nil && !s.stdinTTY {
		s.progress("no more messages are read: %v", err)
	}
}

// watch shows the transcript until the Lead has ended, or asks a question when nobody is listening.
func (s *teamScreen) watch(ctx, listening context.Context) error {
	for {
		sent, inputEnded, wait := s.sent.Load(), listening.Err() != nil, ctx
		if s.next.Asking && !inputEnded {
			wait = listening
		}
		s.next.Asking = s.next.Asking && !inputEnded
		page, err := call(wait, s.app, api.FollowTeam, s.next)
		if err != nil && ctx.Err() == nil && wait.Err() != nil {
			continue
		} else if err != nil {
			return err
		}
		for _, entry := range page.Entries {
			s.next.After = entry.Seq
			if entry.Kind != run.EntrySteer || !s.typed.CompareAndDelete(entry.Text, true) {
				s.show(s.view.Line(entry))
			}
		}
		if page.Asking || page.Summary != nil {
			s.acknowledge(ctx, page.Lead)
		}
		s.next.Asking = page.Asking
		if page.Asking && inputEnded {
			s.progress("The Lead waits for your answer: troupe team --resume ANSWER")
			return exitQuestion
		}
		if page.Summary != nil && s.nothingSentSince(sent) {
			s.show(s.view.Summary(*page.Summary))
			if page.Summary.Error != nil {
				return exitFailed
			}
			return nil
		}
	}
}

func (s *teamScreen) nothingSentSince(sent int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.sent.Load() == sent
}

func (s *teamScreen) show(safe string) {
	if safe != "" {
		_, err := io.WriteString(s.stdout, safe+"\n")
		s.printed(err)
	}
}
