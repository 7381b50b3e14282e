package chaos

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"troupe/e2e/rig"
	"troupe/internal/socket"
)

// pulse beats for each git command and model request. Faults follow it, so they fall where troupe is at work on any machine.
type pulse struct {
	dir   string
	beats chan struct{}

	mu sync.Mutex
	// published are the commits that an integration branch has been moved to.
	published []string
}

var publishing = regexp.MustCompile(`update-ref .* refs/heads/troupe/main-\S+ ([0-9a-f]{40})`)

// newPulse puts a git in dir that reports each command.
func newPulse(r *rig.Rig, git string) *pulse {
	p := &pulse{dir: filepath.Join(r.Home, "bin"), beats: make(chan struct{})}
	pipe := filepath.Join(p.dir, "pulse")
	r.Write(filepath.Join(p.dir, "git"), fmt.Sprintf(`#!/bin/sh
echo "$*" >'%s'
case "$*" in *--ff-only*) exec flock '%s' '%[3]s' "$@";; esac
exec '%[3]s' "$@"
`, pipe, p.checkoutLock(), git))
	rig.Must(r.T, syscall.Mkfifo(pipe, 0o600))
	commands, err := os.OpenFile(pipe, os.O_RDWR, 0)
	rig.Must(r.T, err)
	r.T.Cleanup(func() { _ = commands.Close() })
	go func() {
		for lines := bufio.NewScanner(commands); lines.Scan(); p.beat() {
			if match := publishing.FindStringSubmatch(lines.Text()); match != nil {
				p.mu.Lock()
				p.published = append(p.published, match[1])
				p.mu.Unlock()
			}
		}
	}()
	return p
}

// checkoutLock keeps the user's `git commit` and a landing's `git merge` apart, as git itself does not.
func (p *pulse) checkoutLock() string { return filepath.Join(p.dir, "checkout.lock") }

func (p *pulse) beat() {
	select {
	case p.beats <- struct{}{}:
	default:
	}
}

func (p *pulse) takePublished() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	published := p.published
	p.published = nil
	return published
}

// longestPause is below every timeout by which troupe would free itself from a deadlock.
const longestPause = 50 * time.Second

// wreak kills up to count times, and names the victims.
func (e *episode) wreak(random *rand.Rand, count int, over <-chan struct{}) (victims []string) {
	spacing := 40 + random.IntN(100)
	for len(victims) < count {
		beats, delay := 1+random.IntN(spacing), 20*time.Millisecond
		if random.IntN(5) == 0 {
			beats, delay = 0, time.Second // in the recovery from the last one
		}
		for range beats {
			select {
			case <-e.pulse.beats:
			case <-time.After(longestPause):
				e.T.Errorf("nothing happened for %s after these kills: %s", longestPause, victims)
				return victims
			case <-over:
				return victims
			}
		}
		select {
		case <-time.After(time.Duration(random.Int64N(int64(delay)))):
		case <-over:
			return victims
		}
		victim := []string{"daemon", "daemon", "daemon", "daemon", "host", "host", "shell", "mcp"}[random.IntN(8)]
		if e.kill(victim) {
			victims = append(victims, victim)
		}
	}
	return victims
}

func (e *episode) kill(victim string) bool {
	switch victim {
	case "shell":
		return e.shell.kill()
	case "mcp":
		return e.mcp.kill()
	case "host":
		return len(signalOwn(syscall.SIGKILL, hostIn(e.State("")))) > 0
	}
	return len(signalOwn(syscall.SIGKILL, e.isDaemon)) > 0
}

// hostIn accepts the hosts of a daemon or a node, by its state's directory.
func hostIn(state string) func(*process.Process) bool {
	return func(p *process.Process) bool {
		cwd, _ := p.Cwd()
		return strings.HasPrefix(cwd, filepath.Join(state, "hosts")+"/")
	}
}

func (e *episode) isDaemon(p *process.Process) bool {
	if args, _ := p.CmdlineSlice(); !slices.Equal(args, []string{rig.Binary, socket.DaemonCommand}) {
		return false
	}
	env, _ := p.Environ()
	return slices.Contains(env, "TROUPE_HOME="+e.State(""))
}

// signalOwn signals the processes that prove to belong to the test's scratch homes, and returns them.
func signalOwn(signal syscall.Signal, proven func(*process.Process) bool) (signalled []*os.Process) {
	pids, _ := process.Pids()
	for _, pid := range pids {
		p := &process.Process{Pid: pid}
		if pid <= 1 || !proven(p) {
			continue
		}
		// The handle pins the process, so the second proof still holds when the signal goes.
		if handle, err := os.FindProcess(int(pid)); err == nil && proven(p) && handle.Signal(signal) == nil {
			signalled = append(signalled, handle)
		}
	}
	return signalled
}

// running reports whether any process has the text among its arguments.
func running(text string) bool {
	pids, _ := process.Pids()
	return slices.ContainsFunc(pids, func(pid int32) bool {
		args, _ := (&process.Process{Pid: pid}).Cmdline()
		return strings.Contains(args, text)
	})
}
