package dsh

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Command is a shell command to run as a session's would be, with no session.
type Command struct {
	Text   string `json:"text"`
	Dir    string `json:"dir"`
	Bounds Bounds `json:"bounds"`
}

// Exit is how a command ended. Code is negative after a signal, and Output is the end of both its streams.
type Exit struct {
	Code   int    `json:"code"`
	Output string `json:"output"`
}

// noLimit is the longest timer that Node has. DSH's clock would run while the machine sleeps, so the caller keeps time.
const noLimit = 24 * 24 * time.Hour

func (h *host) Run(c Command) (Exit, error) {
	c.Bounds.DefaultTimeoutMs, c.Bounds.MaxTimeoutMs = noLimit.Milliseconds(), noLimit.Milliseconds()
	params := struct {
		Command
		ID string `json:"id"`
	}{c, uuid.NewString()}
	var exit Exit
	err := h.call(context.Background(), "run", params, &exit)
	return exit, err
}
