package mcp

import (
	"slices"
	"strings"
	"time"

	"troupe/internal/conversation"
)

// followNotes keeps a connection for each of Claude Code's conversations that directs, also one that has just been resumed.
func (s *server) followNotes() {
	s.notes.Tidy()
	for ticks := time.Tick(2 * tick); s.ctx.Err() == nil; <-ticks {
		s.mu.Lock()
		s.readNotes()
		s.mu.Unlock()
	}
}

// readNotes needs mu.
func (s *server) readNotes() {
	opened := s.notes.Opened()
	for _, c := range opened {
		if s.directors[c.Director] == nil {
			_ = s.connect(s.newDirector(c), c.Dir) // its next call reports what is wrong
		}
	}
	for name, d := range s.directors {
		if strings.HasPrefix(name, "claude:") && !slices.ContainsFunc(opened, func(c conversation.Caller) bool { return c.Director == name }) {
			s.leave(d)
		}
	}
}
