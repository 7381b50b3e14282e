package machines

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"troupe/internal/awake"
	"troupe/internal/cluster"
)

const (
	// startLimit leaves a node the time to install a runtime.
	startLimit = 30 * time.Minute
	// stopLimit is how long a node has to stop its commands and say that it goes.
	stopLimit = 5 * time.Second
)

var errNoProgram = errors.New("troupe is missing there")

// keeper keeps one added machine's node running, with NATS on ssh's standard input and output.
type keeper struct {
	Record
	manager *Manager
	login   cluster.Login
	version string
	lease   time.Duration
	stop    context.CancelFunc
	done    chan struct{}

	mu    sync.Mutex
	state keeperState
}

type keeperState struct {
	// since is when the present node reached the broker, or zero.
	since time.Time
	// failure is why the last one ended, and doing what the next has said so far.
	failure, doing string
}

func (k *keeper) update(change func(*keeperState)) {
	k.mu.Lock()
	change(&k.state)
	k.mu.Unlock()
	k.manager.changed.Fire()
}

func (k *keeper) look() keeperState {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state
}

func (k *keeper) keep(ctx context.Context) {
	k.manager.retry(ctx, func() {
		err := k.connect(ctx)
		if errors.Is(err, errNoProgram) {
			if err = k.upgrade(ctx); err == nil {
				err = k.connect(ctx)
			}
		}
		if ctx.Err() == nil && err.Error() != k.look().failure {
			slog.Warn("lost a machine", "machine", k.Name, "error", err)
		}
		k.update(func(s *keeperState) { *s = keeperState{failure: err.Error()} })
	})
}

func (k *keeper) ssh() ssh { return ssh{host: k.Host, env: k.manager.environment()} }

func (k *keeper) upgrade(ctx context.Context) error {
	program, err := findBuild(k.version, k.Platform, "")
	if err != nil {
		return fmt.Errorf("%s lacks this version of troupe: %w", k.Host, err)
	}
	k.update(func(s *keeperState) { *s = keeperState{doing: "copying this version of troupe there"} })
	slog.Info("upgrading a machine", "machine", k.Name, "version", k.version)
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	return k.ssh().install(ctx, k.program(k.version), program)
}

// connect runs one ssh to its end, and returns why that came. If the daemon dies, the pipes close, and the node and ssh exit.
func (k *keeper) connect(ctx context.Context) error {
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	cmd, err := k.ssh().command(life, nodeScript)
	if err != nil {
		return err
	}
	input, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	// With StdoutPipe, Wait could close the pipe before the node's last words were read.
	output, sshOutput, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close()
	complaints := &lines{each: k.heard}
	cmd.Stdout, cmd.Stderr = sshOutput, complaints
	if err := errors.Join(cmd.Start(), sshOutput.Close()); err != nil {
		return err
	}

	// If this write fails, ssh has ended, and says why.
	_, _ = input.Write(startText(k.program(k.version), Start{
		Name: k.Name, Slots: k.Slots, Lease: k.lease, Credentials: k.login.User + ":" + k.login.Password,
	}))
	frames := &frameWriter{to: input}
	go func() {
		for awake.Sleep(life, k.lease/4) && frames.send(frameAlive, nil) == nil {
		}
	}()
	defer context.AfterFunc(ctx, func() {
		if k.look().since.IsZero() {
			end()
			return
		}
		time.AfterFunc(stopLimit, end)
		_ = frames.send(frameStop, nil)
	})()
	relayed := make(chan error, 1)
	go func() {
		err := k.relay(bufio.NewReader(output), frames, complaints, end)
		_ = input.Close()
		time.AfterFunc(stopLimit, end)
		relayed <- err
	}()

	err = cmd.Wait()
	_ = output.SetReadDeadline(time.Now().Add(time.Second)) // a proxy of ssh's may hold it open
	switch fault := <-relayed; {
	case cmd.ProcessState.ExitCode() == exitNoProgram:
		return errNoProgram
	case fault != nil:
		return fault
	default:
		return complaints.explain(cmp.Or(err, errors.New("the node has stopped")))
	}
}

func (k *keeper) heard(line string) {
	k.update(func(s *keeperState) {
		if s.doing = line; !s.since.IsZero() {
			slog.Info("a node says", "machine", k.Name, "line", line)
		}
	})
}

// relay joins the node to the broker until either has left. It fails only for what ssh will not explain.
func (k *keeper) relay(from *bufio.Reader, to io.Writer, complaints *lines, end func()) error {
	stopTimer := awake.AfterFunc(startLimit, end)
	err := awaitReady(from)
	stopTimer()
	if errors.Is(err, io.EOF) || errors.Is(err, os.ErrDeadlineExceeded) {
		return nil
	} else if err != nil {
		return err
	}
	complaints.take() // what the shell has said so far explains no later end
	broker, err := k.login.Dial()
	if err != nil {
		return err
	}
	k.update(func(s *keeperState) { *s = keeperState{since: time.Now()} })
	left := make(chan struct{}, 2)
	go func() { _, _ = io.Copy(to, broker); left <- struct{}{} }()
	go func() { _, _ = io.Copy(broker, from); left <- struct{}{} }()
	<-left
	_ = broker.Close()
	return nil
}
