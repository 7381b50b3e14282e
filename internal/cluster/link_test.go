package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"troupe/e2e/rig/broker"
)

func TestALinkGivesAllThatWasSentAndThenEOF(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	const writers, size = 8, 300 << 10
	startNode(t, l, NodeOptions{Name: "a", Handle: func(_ context.Context, home, holder string, link *Link) {
		_, _ = io.WriteString(link, home+holder)
		var all sync.WaitGroup
		for i := range byte(writers) {
			all.Go(func() { _, _ = link.Write(bytes.Repeat([]byte{i}, size)) })
		}
		all.Wait()
	}})
	link := dial(t, h, "a", "w")
	next(t, link.Done())
	got, ok := bytes.CutPrefix(must(io.ReadAll(link)), []byte("homew"))
	if !ok || len(got) != writers*size {
		t.Fatalf("read %d bytes: %.10q", len(got), got)
	}
	for ; len(got) > 0; got = got[size:] {
		if bytes.Count(got[:size], got[:1]) != size {
			t.Fatal("two writes are mixed")
		}
	}
	if _, err := link.Write([]byte("late")); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a late write gives %v", err)
	}
}

func TestAHoldersNextHandleWaitsForItsLast(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	var stopped atomic.Bool
	let := make(chan struct{})
	startNode(t, l, NodeOptions{Name: "a", Handle: func(ctx context.Context, _, holder string, link *Link) {
		_, _ = io.WriteString(link, strconv.FormatBool(stopped.Load())[:1])
		if <-ctx.Done(); holder == "w" {
			<-let
			stopped.Store(true)
		}
	}})
	read := func(l *Link) string { return string(must(io.ReadAll(io.LimitReader(l, 1)))) }
	first := dial(t, h, "a", "w")
	read(first)
	second := dial(t, h, "a", "w")
	lost(t, first)
	read(dial(t, h, "a", "other"))
	close(let)
	if read(second) != "t" {
		t.Error("the second Handle began before the first returned")
	}
}

func TestAThousandLinks(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	startNode(t, l, NodeOptions{Name: "a"})
	var links []*Link
	for i := range 1000 {
		links = append(links, dial(t, h, "a", strconv.Itoa(i)))
		_, _ = io.WriteString(links[i], strconv.Itoa(i)+".")
	}
	for i, link := range links {
		want := strconv.Itoa(i) + "."
		if got := must(io.ReadAll(io.LimitReader(link, int64(len(want))))); string(got) != want {
			t.Fatalf("link %d gave %q", i, got)
		}
	}
}

func TestANodeCountsItsSleepAsSilence(t *testing.T) {
	t.Parallel()
	if silent := silentFor(time.Minute); !silent(time.Now().Round(0).Add(-time.Hour)) || silent(time.Now()) {
		t.Error("the wall clock is not counted")
	}
}

// carry sends size bytes as an object from one end of a link to the other, and returns the Object as that end has it.
func carry(t *testing.T, from, to *Link, size int64) (o Object) {
	t.Helper()
	sent, got := sha256.New(), sha256.New()
	put := must(from.Put(t.Context(), io.TeeReader(io.LimitReader(rand.NewChaCha8([32]byte{}), size), sent)))
	if err := json.Unmarshal(must(json.Marshal(put)), &o); err != nil {
		t.Fatal(err)
	}
	r := must(to.Take(t.Context(), o))
	defer r.Close()
	if n := must(io.Copy(got, r)); n != size || !bytes.Equal(sent.Sum(nil), got.Sum(nil)) {
		t.Fatalf("%d bytes came as %d others", size, n)
	}
	return o
}

func TestObjects(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	n := startNode(t, l, NodeOptions{Name: "a"})
	near, far := dial(t, h, "a", "w"), next(t, n.links)
	for _, size := range []int64{0, 1, inlineSize, inlineSize + 1, partSize, 3*partSize + 1} {
		if o := carry(t, near, far, size); (o.Name == "") != (size <= inlineSize) {
			t.Errorf("%d bytes are stored as %q", size, o.Name)
		}
	}

	o := must(far.Put(t.Context(), strings.NewReader(strings.Repeat("x", 2*partSize))))
	far.Close()
	cut := o
	cut.Parts--
	if _, err := near.Take(t.Context(), cut); err == nil {
		t.Error("half an object was given")
	}
	bucket := must(h.conn.openBucket(t.Context()))
	must(bucket.PutBytes(t.Context(), o.part(1), must(bucket.GetBytes(t.Context(), o.part(0)))))
	if _, err := near.Take(t.Context(), o); err == nil || !strings.Contains(err.Error(), "changed") {
		t.Errorf("a changed object gives %v", err)
	}
	h.conn.remove(o)
	if _, err := near.Take(t.Context(), o); !errors.Is(err, ErrLost) {
		t.Errorf("a missing object gives %v", err)
	}
}

func TestABrokerWithASmallPayloadAndTheLeastPermissions(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{Config: `
max_payload: 8192
authorization { users: [{user: alice, password: troupe-random-dummy-alice, permissions: {
	publish: ["troupe.>", "$JS.>", "$O.>"], subscribe: "troupe.>"}}]}`})
	l := login(b.URL, broker.Alice)
	h, n := startHome(t, l, long), startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	near, far := dial(t, h, "a", "v"), next(t, n.links)
	echo(t, near, strings.Repeat("long ", 20_000))
	carry(t, far, near, 2*inlineSize)
	works(t, h, "a")
}
