package nodeprocess

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"troupe/internal/machines"
)

const (
	// environmentCommand, after machines.NodeCommand, prints the environment after environmentMark.
	environmentCommand = "environment"
	environmentMark    = "\n<troupe environment>"
	programVariable    = "TROUPE_NODE_PROGRAM"
	shellLimit         = 20 * time.Second
)

func printEnvironment() int {
	encoded, _ := json.Marshal(os.Environ()) // it is text
	fmt.Printf("%s%s\n", environmentMark, encoded)
	return 0
}

// adoptLoginShell gives this process the PATH and keys that the user has after logging in, which a command of ssh's lacks.
// The node is not started by that shell, since its start-up files may read or write the stream.
func adoptLoginShell(ctx context.Context) {
	_ = os.Chdir(os.Getenv("HOME")) // else sshd's choice stays
	self, _ := os.Executable()      // without it the shell fails
	shell := cmp.Or(os.Getenv("SHELL"), "/bin/sh")
	env := loginEnvironment(ctx, shell, `exec "$`+programVariable+`" `+machines.NodeCommand+" "+environmentCommand, append(os.Environ(), programVariable+"="+self))
	if env == nil {
		slog.Warn("the login shell gave no environment, so PATH and keys are those of a command of ssh's", "shell", shell)
		return
	}
	os.Clearenv()
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); name != programVariable {
			_ = os.Setenv(name, value) // one without a name is of no use
		}
	}
}

// loginEnvironment asks an interactive shell first, since many keep their keys in .zshrc or .bashrc. That may start tmux or another shell instead.
func loginEnvironment(ctx context.Context, shell, command string, base []string) (env []string) {
	for _, flags := range [][]string{{"-l", "-i"}, {"-l"}} {
		limited, cancel := context.WithTimeout(ctx, shellLimit)
		cmd := exec.CommandContext(limited, shell, append(flags, "-c", command)...)
		var output tail
		cmd.Env, cmd.Stdout, cmd.SysProcAttr = base, &output, &syscall.SysProcAttr{Setsid: true}
		cmd.Cancel = func() error { return killGroup(cmd.Process) }
		cmd.WaitDelay = time.Second // for a job that the shell leaves running
		_ = cmd.Run()               // the output tells
		cancel()
		if _, printed, found := bytes.Cut(output, []byte(environmentMark)); found && json.NewDecoder(bytes.NewReader(printed)).Decode(&env) == nil {
			return env
		}
	}
	return nil
}

// killGroup ends a child that leads its own group, with what it waits for. Until the child is reaped, no other group can have its id.
func killGroup(leader *os.Process) error {
	if err := leader.Signal(syscall.Signal(0)); err != nil || leader.Pid <= 1 {
		return err
	}
	return syscall.Kill(-leader.Pid, syscall.SIGKILL)
}

// tail keeps the end of what a shell prints.
type tail []byte

func (t *tail) Write(b []byte) (int, error) {
	const kept = 4 << 20
	if *t = append(*t, b...); len(*t) > 2*kept {
		*t = bytes.Clone((*t)[len(*t)-kept:])
	}
	return len(b), nil
}
