package rig

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

// Command is a program to run in the rig's shell.
func (r *Rig) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = r.Dir, r.Env.List()
	return cmd
}

// Process is a command that has been started. It is killed when the test ends.
type Process struct {
	*exec.Cmd
	Out, Err *Stream
	t        testing.TB
	exited   chan struct{}
}

// Start starts a command, collecting the streams that it does not already send elsewhere.
func (r *Rig) Start(cmd *exec.Cmd) *Process {
	r.T.Helper()
	p := &Process{Cmd: cmd, Out: NewStream(r.T), Err: NewStream(r.T), t: r.T, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = p.Out
	}
	if cmd.Stderr == nil {
		cmd.Stderr = p.Err
	}
	cmd.WaitDelay = 10 * time.Second
	Must(r.T, cmd.Start())
	go func() {
		_ = cmd.Wait() // Result has the status
		close(p.exited)
	}()
	r.T.Cleanup(func() {
		_ = cmd.Process.Kill()
		<-p.exited
	})
	return p
}

// Wait waits for the process to exit.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%v did not exit\nstdout: %s\nstderr: %s", p.Args, p.Out, p.Err)
	}
	return Result{t: p.t, args: p.Args, Stdout: p.Out.String(), Stderr: p.Err.String(), Code: p.ProcessState.ExitCode()}
}

// Background starts troupe.
func (r *Rig) Background(args ...string) *Process {
	r.T.Helper()
	return r.Start(r.Command(cmp.Or(r.program, Binary), args...))
}

// Troupe runs troupe to its end.
func (r *Rig) Troupe(args ...string) Result {
	r.T.Helper()
	return r.Background(args...).Wait()
}

// Pipe runs troupe with input on its standard input.
func (r *Rig) Pipe(input string, args ...string) Result {
	r.T.Helper()
	cmd := r.Command(cmp.Or(r.program, Binary), args...)
	cmd.Stdin = strings.NewReader(input)
	return r.Start(cmd).Wait()
}

// Spawn runs `troupe spawn`, which must succeed, and returns the run's id.
func (r *Rig) Spawn(args ...string) string {
	r.T.Helper()
	return Decode[run.Run](r.Troupe(append([]string{"spawn", "--json"}, args...)...).Exits(0)).ID
}

// Outcome waits for a run's envelope.
func (r *Rig) Outcome(name string) run.Envelope {
	r.T.Helper()
	return Decode[run.Envelope](r.Troupe("wait", "--json", name))
}

// Status is the daemon's status.
func (r *Rig) Status() api.DaemonStatus {
	r.T.Helper()
	return Decode[api.DaemonStatus](r.Troupe("daemon", "status", "--json").Exits(0))
}

// Result is how a command ended. Its checks return it, so that they chain.
type Result struct {
	Stdout, Stderr string
	Code           int
	t              testing.TB
	args           []string
}

func (r Result) failf(problem string, want any) {
	r.t.Helper()
	r.t.Fatalf("%s %q: %.300q exited with %d\nstdout: %.3000s\nstderr: %.3000s", problem, want, r.args[1:], r.Code, r.Stdout, r.Stderr)
}

// Exits checks the exit status.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.failf("want exit status", strconv.Itoa(code))
	}
	return r
}

// Prints checks that standard output has each text.
func (r Result) Prints(texts ...string) Result {
	r.t.Helper()
	return r.has("stdout lacks", r.Stdout, texts)
}

// Warns checks that standard error has each text.
func (r Result) Warns(texts ...string) Result {
	r.t.Helper()
	return r.has("stderr lacks", r.Stderr, texts)
}

func (r Result) has(problem, stream string, texts []string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(stream, text) {
			r.failf(problem, text)
		}
	}
	return r
}

// Decode reads a command's standard output as JSON.
func Decode[T any](r Result) T {
	r.t.Helper()
	var value T
	if err := json.Unmarshal([]byte(r.Stdout), &value); err != nil {
		r.failf("stdout is not the JSON expected:", err)
	}
	return value
}

// Stream collects output that a test can wait for.
type Stream struct {
	t     testing.TB
	mu    sync.Mutex
	text  strings.Builder
	grown chan struct{}
}

// NewStream is an empty stream.
func NewStream(t testing.TB) *Stream { return &Stream{t: t, grown: make(chan struct{}, 1)} }

func (s *Stream) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.grown <- struct{}{}:
	default:
	}
	return s.text.Write(b)
}

func (s *Stream) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

// Grown has a value when the stream has grown since the last one was taken.
func (s *Stream) Grown() <-chan struct{} { return s.grown }

// Await waits until the stream has the text.
func (s *Stream) Await(text string) {
	s.t.Helper()
	for expired := time.After(Patience); !strings.Contains(s.String(), text); {
		select {
		case <-s.grown:
		case <-expired:
			s.t.Fatalf("%q never came; got:\n%s", text, s)
		}
	}
}
