package dsh

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/pinned"
	"troupe/internal/render"
)

// exitGrace is how long a host may take to exit once its pipe has closed.
const exitGrace = 5 * time.Second

// process is a DSH process, with a directory of its own that goes when it exits.
type process struct {
	cmd    *exec.Cmd
	pipe   net.Conn
	output tail
	exited chan struct{}
}

func startProcess(troupeHome home.Dir, launch Launch, dir string) (*process, error) {
	// A .env in the host's working directory would reach every worker, so that stays empty.
	cwd, tmp := filepath.Join(dir, "cwd"), filepath.Join(dir, "tmp")
	if err := errors.Join(os.Mkdir(cwd, 0o700), os.Mkdir(tmp, 0o700)); err != nil {
		return nil, err
	}
	overlay, err := writeOverlay(troupeHome, dir, launch)
	if err != nil {
		return nil, err
	}
	compat, err := writeCompatPatch(troupeHome, dir, launch, overlay)
	if err != nil {
		return nil, err
	}
	lock, err := lockHostDir(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }() // the host's copy keeps it locked
	ours, theirs, err := leash.SocketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }()

	env := maps.Clone(launch.Env)
	maps.Copy(env, nodeTuning(troupeHome, dir, launch.Env))
	maps.Copy(env, launch.proxySettings())
	env["DSH_HOME"], env["TMPDIR"], env["DSH_TELEMETRY_DISABLED"] = launch.Home, tmp, "1"
	argv := slices.Concat(launch.Command, []string{"--profile", "headless"})
	for _, patch := range append(filepath.SplitList(env[PatchVariable]), overlay, compat) {
		argv = append(argv, "--patch", patch)
	}
	p := &process{cmd: exec.Command(argv[0], argv[1:]...), pipe: ours, exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = cwd, env.List()
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	p.cmd.ExtraFiles = []*os.File{theirs, lock}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.WaitDelay = time.Second
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	recorded := recordOwner(lock, p.cmd.Process.Pid)
	go func() {
		if launch.Private {
			defer pinned.Hold(launch.Command[0])()
		}
		_ = p.cmd.Wait() // exitReason reports how it ended
		_ = ours.Close()
		_ = clearHostDir(dir) // failing that, the next daemon does
		close(p.exited)
	}()
	if recorded != nil {
		p.stop(0)
		return nil, recorded
	}
	return p, nil
}

// stop closes the pipe, which tells the host to exit, and kills it if it has not after grace.
func (p *process) stop(grace time.Duration) {
	_ = p.pipe.Close()
	select {
	case <-p.exited:
		return
	case <-time.After(grace):
	}
	// A user's dsh may be a wrapper around Node, so end the group. Signal 0 proves that its leader is still our child.
	if p.cmd.Process.Signal(syscall.Signal(0)) == nil {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	}
	<-p.exited
}

func (p *process) wasKilled() bool {
	status, _ := p.cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signaled() && status.Signal() == syscall.SIGKILL
}

// exitReason says how an exited process ended, and what it printed that looks like a cause.
func (p *process) exitReason() string {
	var lines []string
	for line := range strings.Lines(p.output.String()) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "at ") {
			lines = append(lines, render.Excerpt(line, 600))
		}
	}
	if len(lines) == 0 {
		return p.cmd.ProcessState.String()
	}
	if cause := Cause(lines); cause != "" {
		lines = []string{cause}
	}
	return fmt.Sprintf("%s: %s", p.cmd.ProcessState, strings.Join(lines[max(0, len(lines)-5):], " | "))
}

// tail keeps the end of what a host prints. That stays in memory, since it could hold a key.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(b []byte) (int, error) {
	const keep = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, b...)
	t.text = t.text[max(0, len(t.text)-keep):]
	return len(b), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
