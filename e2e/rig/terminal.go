package rig

import (
	"io"
	"os"
	"syscall"

	"github.com/creack/pty"
)

// Terminal is troupe running on a pseudo-terminal.
type Terminal struct {
	*Process
	// Screen is all that has been written to the terminal.
	Screen   *Stream
	keyboard *os.File
}

// Terminal starts troupe on a terminal of 80 by 24.
func (r *Rig) Terminal(args ...string) *Terminal {
	r.T.Helper()
	keyboard, tty, err := pty.Open()
	Must(r.T, err)
	defer func() { _ = tty.Close() }()
	r.T.Cleanup(func() { _ = keyboard.Close() })
	Must(r.T, pty.Setsize(keyboard, &pty.Winsize{Rows: 24, Cols: 80}))
	cmd := r.Command(Binary, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	t := &Terminal{Process: r.Start(cmd), Screen: NewStream(r.T), keyboard: keyboard}
	go func() { _, _ = io.Copy(t.Screen, keyboard) }()
	return t
}

// Type sends keys.
func (t *Terminal) Type(keys string) {
	t.t.Helper()
	_, err := t.keyboard.WriteString(keys)
	Must(t.t, err)
}
