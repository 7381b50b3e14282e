package cluster

import (
	"context"
	"errors"
	"flag"
	"io"
	"sync"
	"testing"
	"time"

	"troupe/e2e/rig/broker"
)

const (
	// long is the lease of a test in which none may end, and in which nothing may wait for a beat.
	long = time.Hour
	// short is the lease of a test that waits for one to end.
	short = 2 * time.Second
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // these tests wait more than they work
	m.Run()
}

func login(url, user string) Login {
	return Login{URL: url, User: user, Password: broker.Password(user)}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func connect(t testing.TB, l Login) *Conn {
	t.Helper()
	c, err := Connect(t.Context(), l)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

func embedded(t testing.TB) Login {
	s := must(Embed(t.TempDir()))
	t.Cleanup(s.Close)
	return s.Login()
}

func startHome(t testing.TB, l Login, lease time.Duration) *Home {
	t.Helper()
	h := must(NewHome(connect(t, l), "home", "v1", lease))
	t.Cleanup(h.Close)
	return h
}

// testNode echoes on its links, unless it has a Handle, and gives the test its end of each.
type testNode struct {
	conn   *Conn
	links  chan *Link
	result chan error
	stop   func()
}

func startNode(t testing.TB, l Login, o NodeOptions) *testNode {
	t.Helper()
	n := &testNode{conn: connect(t, l), links: make(chan *Link, 2000), result: make(chan error, 1)}
	if o.Version == "" {
		o.Version = "v1"
	}
	if o.Handle == nil {
		o.Handle = func(_ context.Context, _, _ string, link *Link) {
			n.links <- link
			_, _ = io.Copy(link, link)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { n.result <- Serve(ctx, n.conn, o) })
	n.stop = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(n.stop)
	return n
}

func next[T any](t *testing.T, event <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-event:
	case <-time.After(time.Minute):
		t.Fatal("waited for a minute")
	}
	return value
}

func await(t *testing.T, h *Home, name string, ok func(Status) bool) Status {
	t.Helper()
	for {
		changed := h.Changed()
		for _, s := range h.Nodes() {
			if s.Name == name && ok(s) {
				return s
			}
		}
		next(t, changed)
	}
}

func present(s Status) bool { return s.Present }
func absent(s Status) bool  { return !s.Present }

func taken(t *testing.T, j *Job, node string, slot int) *Job {
	t.Helper()
	next(t, j.Ready())
	if gotNode, gotSlot, err := j.Result(); gotNode != node || gotSlot != slot || err != nil {
		t.Fatalf("the job has slot %d of %q (%v), want %d of %q", gotSlot, gotNode, err, slot, node)
	}
	return j
}

func waits(t *testing.T, j *Job) {
	t.Helper()
	select {
	case <-j.Ready():
		node, _, err := j.Result()
		t.Fatalf("the job should wait, and has %q (%v)", node, err)
	default:
	}
}

func dial(t *testing.T, h *Home, node, holder string) *Link {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	l, err := h.Dial(ctx, node, holder)
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func echo(t *testing.T, l *Link, text string) {
	t.Helper()
	got := make([]byte, len(text))
	_, _ = io.WriteString(l, text)
	if _, err := io.ReadFull(l, got); err != nil || string(got) != text {
		t.Fatalf("the echo is %.40q (%v), want %.40q", got, err, text)
	}
}

func lost(t *testing.T, l *Link) {
	t.Helper()
	next(t, l.Done())
	if _, err := io.ReadAll(l); !errors.Is(err, ErrLost) {
		t.Fatalf("the link ended with %v, want ErrLost", err)
	}
}

// works has a node take a job and echo.
func works(t *testing.T, h *Home, node string) {
	t.Helper()
	defer taken(t, h.Offer(Needs{Names: []string{node}}, "w", false), node, 1).Release()
	l := dial(t, h, node, "w")
	defer l.Close()
	echo(t, l, "the secret text")
}
