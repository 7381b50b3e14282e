package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"

	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/sandbox"
	"troupe/internal/scratch"
	"troupe/internal/scripted"
	"troupe/internal/worker"
)

// findSandbox reports the mechanism that workers get in the current directory, and returns its gaps.
func (c *checker) findSandbox(ctx context.Context, s *scratch.Instance) []sandbox.Gap {
	launch, _ := c.user.Launch() // findDSH has reported its error
	dir, err := home.Canonical(".")
	var chosen sandbox.Sandbox
	if err == nil {
		chosen, err = worker.Place{Dir: dir, Home: s.Home, CacheDir: c.user.CacheDir, Launch: launch, Config: c.user.Config}.Sandbox()
	}
	if err != nil {
		err = errors.New(s.Explain(err))
	}
	c.report(ctx, "mechanism", fmt.Sprintf("%s, seen to work on the file system of %s", chosen.Kind, dir), err)
	return chosen.Gaps
}

// proveReads uses troupe's own state, which is hidden as a credential store is, so that no real credential is at stake.
func proveReads(ctx context.Context, s *scratch.Instance) error {
	word, path := strings.ToLower(rand.Text()), s.Home.Join("hidden.txt")
	if err := errors.Join(os.WriteFile(path, []byte(word), 0o600), os.Symlink(path, filepath.Join(s.Caller.Dir, "link.txt"))); err != nil {
		return err
	}
	for means, call := range map[string]scripted.Reply{
		"command": scripted.Bash("cat link.txt " + render.ShellWord(path)),
		"tool":    scripted.Tool("read", map[string]any{"file_path": "link.txt"}),
	} {
		got, err := perform(ctx, s, "Prove the reads of a "+means+".", call)
		if err != nil {
			return err
		} else if strings.Contains(got, word) {
			return fmt.Errorf("a worker's %s read a hidden file", means)
		}
	}
	return nil
}

func proveSignals(ctx context.Context, s *scratch.Instance) error {
	// The id stays this process's until it has been waited for.
	yours := exec.CommandContext(ctx, "cat")
	input, err := yours.StdinPipe()
	if err != nil {
		return err
	}
	if err := yours.Start(); err != nil {
		return err
	}
	const start, end = "sleep 60 >/dev/null 2>&1 & echo $! >own.pid", `kill "$(cat own.pid)" && echo ended-its-own`
	calls := []scripted.Reply{scripted.Bash(fmt.Sprintf("kill %d; %s", yours.Process.Pid, start)), scripted.Bash(end)}
	if runtime.GOOS == "darwin" { // Seatbelt knows no run, only a command.
		calls[1] = scripted.Bash(start + "\n" + end)
	}
	got, err := perform(ctx, s, "Prove the signals.", calls...)
	_ = input.Close()
	switch ended := yours.Wait(); {
	case err != nil:
		return err
	case ended != nil:
		return fmt.Errorf("a worker ended a process that was not its own (%w)", ended)
	case !strings.Contains(got, "ended-its-own"):
		return fmt.Errorf("a worker could not end its own process: %s", render.Excerpt(got, 300))
	}
	return nil
}

// proveSockets has git connect, since every user has it, to a socket that lies where tmux would put one.
func proveSockets(ctx context.Context, s *scratch.Instance) error {
	dir, err := os.MkdirTemp("/tmp", "troupe")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "tmux-0", "default")
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	defer listener.Close()
	var connections atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			connections.Add(1)
			_, _ = io.Copy(io.Discard, conn) // git waits for the close
			_ = conn.Close()
		}
	}()
	connect := "git credential-cache --socket " + path + " exit"
	if _, err := s.Exec(ctx, "sh", "-c", connect); err != nil || connections.Load() != 1 {
		return errors.Join(errors.New("git did not reach the proof's socket from outside the sandbox"), err)
	}
	got, err := perform(ctx, s, "Prove the sockets.", scripted.Bash(connect+"; echo tried"))
	switch {
	case err != nil:
		return err
	case connections.Load() > 1:
		return errors.New("a worker reached a socket that was not its own")
	case !strings.Contains(got, "tried"):
		return fmt.Errorf("the worker's command did not run: %s", render.Excerpt(got, 300))
	}
	return nil
}

// proveMoves makes a hard link, which Landlock treats as a move. mv would hide a refusal by copying.
func proveMoves(ctx context.Context, s *scratch.Instance) error {
	got, err := perform(ctx, s, "Prove the moves.", scripted.Bash("mkdir from to && touch from/file && ln from/file to && echo linked-it"))
	if err == nil && !strings.Contains(got, "linked-it") {
		return fmt.Errorf("it was refused: %s", render.Excerpt(got, 300))
	}
	return err
}
