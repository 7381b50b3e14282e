package mcp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/internal/conversation"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// thread is what the server keeps of a director that is a conversation of Codex. It is guarded by the server's mu.
type thread struct {
	conversation.Thread
	// terminal shows it, if Codex has a shared daemon.
	terminal *conversation.Terminal
	// queueFailed is set while the last attempt to wake it failed.
	queueFailed bool
}

// codexDirector connects a thread where it now is, with the environment of its terminal. It needs mu.
func (s *server) codexDirector(t conversation.Thread) (*director, conversation.Caller, error) {
	d := s.directors[t.Director()]
	if d == nil {
		d = s.newDirector(conversation.Caller{Director: t.Director(), Transcript: s.codex().Transcript(t)})
		d.thread = &thread{}
		go s.wakeThread(d)
	}
	state := d.transcript.Read()
	dir, _ := os.Getwd() // connecting reports what is wrong
	caller := conversation.Caller{
		Director: t.Director(), Dir: cmp.Or(state.Dir, dir), Turn: t.Turn,
		Unwakeable: t.Exec || t.SubAgent || !state.Found || d.thread.queueFailed,
	}
	d.thread.Thread = t
	if last := d.thread.terminal; last == nil || !last.Running() {
		if found := s.codex().Terminal(t, caller.Dir); found != nil {
			d.thread.terminal, d.dir = found, ""
		}
	}
	if s.client == Codex && d.dir != caller.Dir {
		s.codex().UseEnvironment(d.thread.terminal)
	}
	return d, caller, s.connect(d, caller.Dir)
}

// resumeDelay lets a prompt that was given with the resume begin its turn, so that the thread does not pass for idle.
const resumeDelay = 3 * time.Second

// rejoinOnListing notices a thread's opening, since Codex then lists the tools. Threads in one directory may share a server.
func (s *server) rejoinOnListing(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
		if method == "tools/list" {
			go s.rejoin()
		}
		return next(ctx, method, req)
	}
}

// rejoin connects the threads in this directory that have directed and are now resumed, so that their runs go on
// and they are woken before they have made a call.
func (s *server) rejoin() {
	time.Sleep(resumeDelay)
	dir, _ := os.Getwd()
	for _, t := range s.codex().Threads() {
		s.mu.Lock()
		if s.directors[t.Director()] == nil && s.ctx.Err() == nil {
			if state := conversation.NewTranscript(s.codex().Transcript(t)).Read(); state.Directs && !state.SubAgent && state.Dir == dir {
				_, _, _ = s.codexDirector(t) // its first call reports what is wrong
			}
		}
		s.mu.Unlock()
	}
}

// wakeThread queues a message for a thread whenever that is idle and has news, until the director leaves.
func (s *server) wakeThread(d *director) {
	told, wokenAfter := map[run.Receipt]int{}, -1
	considered, wasLoaded, pause := "", false, time.Duration(0)
	for ticks := time.Tick(tick); d.ctx.Err() == nil; <-ticks {
		s.mu.Lock()
		t := *d.thread
		s.mu.Unlock()
		loaded := s.codex().IsLoaded(t.Thread)
		if wasLoaded && !loaded {
			s.mu.Lock()
			s.leave(d) // other threads may keep this server
			s.mu.Unlock()
			return
		}
		wasLoaded = loaded
		board := d.lastBoard()
		if board.Unread == 0 && !t.SubAgent {
			continue
		}
		state := d.transcript.Read()
		if t.SubAgent && state.Ended {
			s.mu.Lock()
			s.leave(d) // so that its parent can take over what it left
			s.mu.Unlock()
		}
		// A message for a busy thread would come after its turn, when the model may have read the news. After Esc the user goes first.
		now := fmt.Sprint(state.Turns, board.Version)
		if t.SubAgent || t.Exec || !state.Ended || state.Interrupted || state.Turns == wokenAfter || now == considered {
			continue
		}
		// The daemon keeps a thread for a while after its user has quit.
		if t.terminal != nil && !t.terminal.Running() && !s.codex().Terminal(t.Thread, state.Dir).Succeeds(t.terminal) {
			time.Sleep(4 * tick)
			continue
		}
		news, err := missing(d.ctx, d.link, d.transcript)
		if err != nil {
			continue
		}
		if worthWaking(news, told) {
			if err = s.codex().Queue(d.ctx, t.Thread, tools.News(len(news))); err != nil {
				_, _ = fmt.Fprintln(s.log, "troupe could not wake the model:", err)
				pause = min(2*pause+time.Second, time.Minute)
			} else {
				told, wokenAfter, pause = afterWaking(news, told), state.Turns, 0
			}
			s.mu.Lock()
			d.thread.queueFailed = err != nil
			s.mu.Unlock()
			time.Sleep(pause)
		}
		if err == nil {
			considered = now
		}
	}
}
