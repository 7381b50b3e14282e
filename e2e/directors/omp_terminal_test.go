//go:build slow

package directors

import (
	"io"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"troupe/e2e/directors/clients"
	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func TestTheTerminalShowsCardsAPanelAndAFooter(t *testing.T) {
	r := rig.Shared(t)
	d, busy, quick := r.Actor(), r.Actor(scripted.Bash("echo line-$((6*7))")), r.Actor(scripted.Bash("true"), scripted.Say("all of it works"))
	keyboard, tty, err := pty.Open()
	rig.Must(t, err)
	defer keyboard.Close()
	defer tty.Close()
	rig.Must(t, pty.Setsize(keyboard, &pty.Winsize{Rows: 60, Cols: 200}))
	cmd := clients.OMP(r, "Begin "+d.Brief)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = tty, tty, tty
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	tui, screen := r.Start(cmd), rig.NewStream(t)
	go func() { _, _ = io.Copy(screen, keyboard) }()

	turn := step(d, d.Next(), spawns("busy", busy))
	busy.Next()
	turn = step(d, turn, scripted.Tool("dsh_wait", object{"runId": "busy", "waitMs": 0}))
	turn = step(d, turn, scripted.Tool("dsh_list", object{}))
	turn = step(d, turn, scripted.Tool("dsh_task", object{"task": quick.Brief}))
	for _, text := range []string{
		"▶ dsh spawn", "→ busy", "✓ started busy (", "⏳ still running", "line-42", "1 active", ") · running",
		"✓ completed · model: deepseek-official/", "all of it works", "dsh runs", " tokens, ", "· thinking", "dsh: 1 running · 1 done",
	} {
		screen.Await(text)
	}

	// Esc kills a task's worker, and no other.
	escaped := r.Actor()
	turn.Reply(scripted.Tool("dsh_task", object{"task": escaped.Brief}))
	working := escaped.Next()
	_, err = keyboard.WriteString("\x1b")
	rig.Must(t, err)
	rig.Receive(t, "the task to be killed", working.Abandoned)
	r.Troupe("wait", "--timeout", "0", "busy").Exits(4)

	// Closing the terminal is a clean quit.
	rig.Must(t, tui.Process.Signal(syscall.SIGHUP))
	rig.Equal(t, "the code", r.Outcome("busy").Error.Code, run.KilledByRequest)
}
