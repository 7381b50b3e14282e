package cli

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/uuid"

	"troupe/internal/crew"
	"troupe/internal/daemon"
	"troupe/internal/hosted"
	"troupe/internal/teamview"
)

// teamScreen is a terminal, or a pair of streams, attached to a Lead.
type teamScreen struct {
	*app
	view teamview.View
	next hosted.FollowRequest

	mu sync.Mutex
	// typed has the ids of messages that the terminal has already echoed.
	typed sync.Map
	// sent counts the user's messages, so that an ending which one has crossed is not taken for the last.
	sent atomic.Int64
}

// listen sends each line of input to the Lead.
func (s *teamScreen) listen(ctx context.Context) {
	lines := bufio.NewScanner(s.stdin)
	lines.Buffer(nil, 2*crew.MaxText)
	for lines.Scan() && ctx.Err() == nil {
		message := hosted.OpenRequest{RequestID: uuid.NewString(), Resume: true, Text: strings.TrimSpace(lines.Text())}
		if message.Text == "" {
			continue
		}
		if s.stdinTTY && s.stdoutTTY {
			s.typed.Store(message.RequestID, true)
		}
		s.mu.Lock()
		_, err := call(ctx, s.app, daemon.OpenTeam, message)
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

// follow shows the log until the Lead has ended, or asks a question when nobody is listening.
func (s *teamScreen) follow(ctx, listening context.Context) error {
	for {
		sent, deaf, wait := s.sent.Load(), listening.Err() != nil, ctx
		if s.next.Asking && !deaf {
			wait = listening
		}
		s.next.Asking = s.next.Asking && !deaf
		page, err := call(wait, s.app, daemon.FollowTeam, s.next)
		if err != nil && ctx.Err() == nil && wait.Err() != nil {
			continue
		} else if err != nil {
			return err
		}
		for _, line := range page.Lines {
			s.next.After = line.Seq
			if _, echoed := s.typed.Load(line.ID); !echoed {
				s.show(s.view.Line(line))
			}
		}
		s.next.Asking = page.Asking
		if page.Asking && deaf {
			s.progress("The Lead waits for your answer: troupe team --resume ANSWER")
			return exitQuestion
		}
		if page.Summary != nil && s.nothingSentSince(sent) {
			s.show(s.view.Summary(*page.Summary))
			if page.Summary.State != hosted.Completed {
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
