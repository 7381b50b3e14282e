package leash

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// A supervisor is the parent of a run's commands. One goroutine starts, reaps and
// signals, so a pid is never signalled after it was reaped.
type supervisor struct {
	setup
	family  family
	group   autogroup
	events  chan func()
	running map[int]*child
	ending  bool // The run has ended.
	killing bool // Its grace is over too.
}

// A child is one command.
type child struct {
	channel   *net.UnixConn
	pid       int  // Also its process group.
	cancelled bool // Its client passed on a signal.
}

// report answers the client, which may have left.
func (c *child) report(exit Exit) {
	_ = json.NewEncoder(c.channel).Encode(exit)
	_ = c.channel.Close()
}

func runSupervisor() int {
	syscall.CloseOnExec(lockFD)
	// Caught rather than ignored, since commands would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), relayed...)
	childExited := make(chan os.Signal, 1)
	signal.Notify(childExited, syscall.SIGCHLD)
	raiseFileLimit()

	s := &supervisor{events: make(chan func()), running: map[int]*child{}}
	control, controlErr := toConn(os.NewFile(controlFD, "control"))
	self, err := inspect(os.Getpid())
	if err := errors.Join(err, controlErr, becomeSubreaper(), json.NewDecoder(os.Stdin).Decode(&s.setup)); err != nil {
		return complain(exitRefused, err)
	}
	if s.family.root = self; !adoptsOrphans {
		s.family.marker = s.Marker
	}
	_ = binary.Write(control, binary.NativeEndian, int32(self.pid)) // If the daemon has gone, accept finds out.
	if s.Low {
		s.group.setNice(lowerBy)
	}
	go s.accept(control)
	s.supervise(childExited)
	_, _ = control.Write([]byte{allGone})
	return 0
}

// raiseFileLimit gives commands as many open files as Node, and so DSH, gives its children.
// Go would put back the limit that the user's shell had, which is 256 on macOS.
func raiseFileLimit() {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	if syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit.Max, Max: limit.Max}) != nil {
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) // As far as Go has raised it.
	}
}

// accept takes commands until the daemon closes the connection.
func (s *supervisor) accept(control *net.UnixConn) {
	for {
		_, files, err := receiveFiles(control, 1, commandFiles)
		if err != nil || len(files) != commandFiles {
			s.events <- s.end
			return
		}
		go s.follow(files[0], files[1:])
	}
}

// follow reads a command's request, and then its client's signals.
func (s *supervisor) follow(socket *os.File, streams []*os.File) {
	defer closeAll(streams...)
	channel, err := toConn(socket)
	if err != nil {
		s.events <- s.end // Nothing else would free the client.
		return
	}
	c := &child{channel: channel}
	request, err := readRequest(channel)
	if err != nil {
		c.report(Exit{Code: exitRefused, Problem: err.Error()})
		return
	}
	s.events <- func() { s.start(c, request, streams) }
	for sig := make([]byte, 1); err == nil; {
		number := syscall.SIGKILL // for a client that was killed
		if _, err = channel.Read(sig); err == nil {
			number = syscall.Signal(sig[0])
		}
		s.events <- func() { s.signal(c, number) }
	}
}

// start makes the command the leader of a process group, so that "kill 0"
// and "kill -- -$$" reach what it started and nothing else.
func (s *supervisor) start(c *child, request Request, streams []*os.File) {
	defer closeAll(streams...)
	if s.ending {
		c.report(Exit{Code: exitRefused, Problem: errEnded.Error()})
		return
	}
	cmd := &exec.Cmd{
		Path: request.Path, Args: request.Args, Dir: request.Dir, Env: append(request.Env, s.Marker),
		Stdin: streams[0], Stdout: streams[1], Stderr: streams[2], SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	var err error
	switch {
	case request.readOnly:
		err = s.Sandbox.Start(cmd, s.Policy.ReadOnly())
	case s.Off:
		err = cmd.Start()
	default:
		err = s.Sandbox.Start(cmd, s.Policy)
	}
	if err != nil {
		c.report(Exit{Code: exitNotRunnable, Problem: "command not run: " + err.Error()})
		return
	}
	c.pid = cmd.Process.Pid
	s.running[c.pid] = c
	_ = cmd.Process.Release() // collect reaps it.
}

func (s *supervisor) signal(c *child, sig syscall.Signal) {
	if s.running[c.pid] == c {
		c.cancelled = true
		signalGroup(c.pid, sig)
	}
}

func (s *supervisor) after(wait time.Duration, event func()) {
	time.AfterFunc(wait, func() { s.events <- event })
}

func (s *supervisor) end() {
	s.ending = true
	if s.collect() {
		return
	}
	if s.Low {
		s.group.setNice(0) // On a busy machine the processes would use up their grace waiting to run.
	}
	members, _ := s.family.members() // Whatever is missed is killed after the grace.
	signalAll(members, syscall.SIGTERM)
	signalAll(members, syscall.SIGCONT)
	s.after(grace, func() { s.killing = true })
}

// supervise returns when the run has ended and none of its processes is left.
func (s *supervisor) supervise(childExited <-chan os.Signal) {
	var lookAgain <-chan time.Time
	pause := retry
	for {
		select {
		case <-childExited:
		case <-lookAgain:
			lookAgain, pause = nil, min(2*pause, time.Second)
		case event := <-s.events:
			event()
			lookAgain, pause = nil, retry
		}
		if s.killing {
			s.family.kill()
		}
		if s.collect() {
			return
		}
		if lookAgain == nil && s.ending {
			lookAgain = time.After(pause)
		}
	}
}

// collect reaps, and reports whether the supervisor's work is over.
func (s *supervisor) collect() bool {
	if childless := reap(s.exited); !childless || !s.ending {
		return false
	}
	if adoptsOrphans {
		return true
	}
	// Twice, because one listing can miss a process that forks and exits.
	for range 2 {
		if members, err := s.family.members(); err != nil || len(members) > 0 {
			return false
		}
	}
	return true
}

func (s *supervisor) exited(pid int, status syscall.WaitStatus) {
	c := s.running[pid]
	if c == nil {
		return
	}
	delete(s.running, pid)
	if status.Signaled() {
		c.report(Exit{Code: -1, Signal: status.Signal()})
	} else {
		c.report(Exit{Code: status.ExitStatus()})
	}
	if c.cancelled {
		s.after(grace, func() { s.killStragglers(pid) })
	}
}

// killStragglers kills what is left of a cancelled command's group. The caller
// would have, but sees only the client's group, which is empty by now.
func (s *supervisor) killStragglers(group int) {
	if s.running[group] != nil {
		return // The id is a later command's by now.
	}
	members, _ := s.family.members() // Whatever is missed ends with the run.
	signalAll(slices.DeleteFunc(members, func(p process) bool { return p.group != group }), syscall.SIGKILL)
}
