package clients

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"troupe/e2e/rig"
)

// terminal is a program on a pseudo-terminal, whose questions an emulator answers.
type terminal struct {
	*rig.Process
	r        *rig.Rig
	keyboard *os.File
	screen   *vt.SafeEmulator
	// output grows after the screen has changed.
	output *rig.Stream
}

func onTerminal(r *rig.Rig, cmd *exec.Cmd) *terminal {
	r.T.Helper()
	keyboard, tty, err := pty.Open()
	rig.Must(r.T, err)
	defer tty.Close()
	r.T.Cleanup(func() { _ = keyboard.Close() })
	rig.Must(r.T, pty.Setsize(keyboard, &pty.Winsize{Rows: 50, Cols: 160}))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	term := &terminal{Process: r.Start(cmd), r: r, keyboard: keyboard, screen: vt.NewSafeEmulator(160, 50), output: rig.NewStream(r.T)}
	go func() { _, _ = io.Copy(io.MultiWriter(term.screen, term.output), keyboard) }()
	go func() { _, _ = io.Copy(keyboard, term.screen) }()
	r.T.Cleanup(func() {
		if r.T.Failed() {
			r.T.Logf("the screen of %s:\n%s", cmd.Args[1:], term.text())
		}
	})
	return term
}

// text is what the screen shows, with single spaces.
func (term *terminal) text() string {
	return strings.Join(strings.Fields(ansi.Strip(term.screen.Render())), " ")
}

// hangUp ends the program without warning. SIGHUP does nothing to a program that inherits it as ignored.
func (term *terminal) hangUp() {
	term.r.T.Helper()
	rig.Must(term.r.T, term.Process.Process.Kill())
	term.Wait()
}
