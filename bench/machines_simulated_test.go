package bench

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/e2e/rig"
	"troupe/e2e/rig/broker"
	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/dsh"
	"troupe/internal/git"
	"troupe/internal/guard"
	"troupe/internal/local"
	"troupe/internal/node"
	"troupe/internal/run"
)

// simulatedFleet has nodes with a real connection, queue, leases and links, and no DSH, git or files. Each worker adds one file,
// and holds its second model request until finish closes. A method or a field that they do not know fails the benchmark.
type simulatedFleet struct {
	r   *rig.Rig
	url string
	// Every worker starts from the commit base, whose tree has these entries.
	base, entries string

	holding, closed chan struct{}
	finish          chan struct{}
	drift           chan error
	opened, lost    atomic.Int64
}

func newSimulatedFleet(r *rig.Rig, url string, runs int) *simulatedFleet {
	return &simulatedFleet{
		r: r, url: url, base: r.Git("rev-parse", "HEAD"), entries: r.Start(r.Command("git", "cat-file", "tree", "HEAD")).Wait().Exits(0).Stdout,
		holding: make(chan struct{}, 2*runs), closed: make(chan struct{}, 2*runs), finish: make(chan struct{}), drift: make(chan error, 1),
	}
}

func (f *simulatedFleet) fail(err error) {
	if err != nil && f.r.T.Context().Err() == nil {
		select {
		case f.drift <- err:
			f.r.T.Errorf("a simulated node cannot follow the daemon; compare it with internal/remote: %v", err)
		default:
		}
	}
}

func (f *simulatedFleet) await(what string, events <-chan struct{}, count int) {
	for i := range count {
		select {
		case <-events:
		case <-f.drift:
			f.r.T.FailNow()
		case <-time.After(rig.Patience):
			f.r.T.Fatalf("%s came %d times of %d", what, i, count)
		}
	}
}

func (f *simulatedFleet) join(name, version string, slots int) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	conn, err := cluster.Connect(ctx, cluster.Login{URL: f.url, User: broker.Alice, Password: broker.Password(broker.Alice)})
	rig.Must(f.r.T, err)
	n := &simulatedNode{simulatedFleet: f}
	var serving sync.WaitGroup
	serving.Go(func() {
		defer conn.Close()
		f.fail(cluster.Serve(ctx, conn, cluster.NodeOptions{Name: name, Version: version, Slots: slots, Handle: n.handle}))
	})
	stop = func() { cancel(); serving.Wait() }
	f.r.T.Cleanup(stop)
	return stop
}

type simulatedNode struct {
	*simulatedFleet
	// workers has the checkout of each that has a directory, and commits those that have been fetched.
	workers, commits sync.Map
}

// simulatedLink is a node's end of one link.
type simulatedLink struct {
	*simulatedNode
	conn     *jsonrpc2.Conn
	link     *cluster.Link
	started  chan struct{}
	holder   string
	checkout string
	replies  chan int
	// The worker's opening sets model, and its tool call tree.
	model run.Model
	tree  atomic.Value
}

func (n *simulatedNode) handle(ctx context.Context, _, holder string, link *cluster.Link) {
	l := &simulatedLink{simulatedNode: n, link: link, holder: holder, started: make(chan struct{}), replies: make(chan int, 1)}
	l.conn = jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(link), l, jsonrpc2.SetLogger(log.New(io.Discard, "", 0)))
	close(l.started)
	if <-ctx.Done(); errors.Is(link.Err(), cluster.ErrLost) {
		n.lost.Add(1)
	}
}

type wireReply[R any] struct {
	Result R
	Error  *struct {
		Message, Code string
		Kind          int
	}
}

type wireCall[T any] struct {
	Worker local.Worker
	Args   T
}

func strictly[T any](l *simulatedLink, raw json.RawMessage) (value T) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		l.fail(fmt.Errorf("%w, in %.300s", err, raw))
	}
	return value
}

func (l *simulatedLink) Handle(ctx context.Context, _ *jsonrpc2.Conn, req *jsonrpc2.Request) {
	<-l.started
	params := *cmp.Or(req.Params, &json.RawMessage{})
	switch req.Method {
	case "hello":
		l.checkout = strictly[struct {
			local.Guest
			Origin git.Origin
		}](l, params).Checkout
	case "reply":
		l.replies <- strictly[struct {
			To int
			wireReply[json.RawMessage]
		}](l, params).To
	case "cancel":
	default:
		go func() { _ = l.conn.Reply(ctx, req.ID, wireReply[any]{Result: l.answer(ctx, req.Method, params)}) }() // handle counts a lost link
	}
}

func (l *simulatedLink) answer(ctx context.Context, method string, params json.RawMessage) any {
	switch method {
	case "resolve":
		spec := strictly[struct {
			Spec  run.Spec
			Hints api.ModelHints
		}](l, params).Spec
		spec.Model = run.Model{Provider: "deepseek-official", Name: "deepseek-flash"}
		return spec
	case "make":
		l.fetch(ctx, strictly[wireCall[struct {
			local.Making
			Refs map[string]string
		}]](l, params).Args.Commit)
		l.workers.Store(l.holder, l.checkout)
		return local.Provision{Dir: "/simulated/" + l.holder}
	case "open":
		l.model = strictly[wireCall[local.Opening]](l, params).Args.Model
		l.opened.Add(1)
	case "steer":
		go l.work(ctx, strictly[[]dsh.Message](l, params)[0].ID)
	case "close":
		l.closed <- struct{}{}
	case "stage":
		strictly[wireCall[local.Staging]](l, params)
		return map[string]any{"Tree": l.tree.Load()}
	case "verify":
		v := strictly[struct {
			node.Verification
			Copied string
			Refs   map[string]string
		}](l, params)
		l.fetch(ctx, v.Commit)
		return node.Verdict{Counts: make([]guard.Count, len(v.Checks))}
	case "list":
		var all []map[string]any
		for worker, checkout := range l.workers.Range {
			all = append(all, map[string]any{"Worker": worker, "Checkout": checkout})
		}
		return all
	case "leave":
		l.workers.Delete(l.holder)
	default:
		l.fail(fmt.Errorf("it has no method %q", method))
	}
	return nil
}

func (l *simulatedLink) call(ctx context.Context, method string, params any) json.RawMessage {
	var reply wireReply[json.RawMessage]
	if err := l.conn.Call(ctx, method, params, &reply); reply.Error != nil || err != nil && l.link.Err() == nil {
		l.fail(fmt.Errorf("%s: %w", method, cmp.Or(err, fmt.Errorf("%+v", reply.Error))))
	}
	return reply.Result
}

// fetch has the daemon make the pack that a real node would need.
func (l *simulatedLink) fetch(ctx context.Context, commit string) {
	var has []string
	for known := range l.commits.Range {
		has = append(has, known.(string))
	}
	if _, known := l.commits.LoadOrStore(commit, true); !known {
		l.call(ctx, "fetch", map[string]any{"Commits": []string{commit}, "Has": has})
	}
}

// work sends the events of a worker that writes a file and reports.
func (l *simulatedLink) work(ctx context.Context, brief string) {
	type event struct {
		dsh.Event
		ReplyTo int
	}
	tell := func(e dsh.Event) { _ = l.conn.Notify(ctx, "events", []event{{Event: e}}) } // handle counts a lost link
	ask := func(kind dsh.EventKind) {
		_ = l.conn.Notify(ctx, "events", []event{{dsh.Event{Kind: kind, Model: l.model}, 1}})
		select {
		case <-l.replies:
		case <-ctx.Done():
		}
	}
	request := func(meanwhile func(), reason, text string) {
		ask(dsh.EventAdmit)
		tell(dsh.Event{Kind: dsh.EventRequest, Model: l.model})
		meanwhile()
		tell(dsh.Event{Kind: dsh.EventUsage, Model: l.model, Reason: reason, Usage: run.Usage{Input: 2000, Output: 50}})
		tell(dsh.Event{Kind: dsh.EventText, Text: text})
	}
	file := "task-" + l.holder
	tell(dsh.Event{Kind: dsh.EventRead, ID: brief})
	request(func() {}, "tool-calls", "")
	tell(dsh.Event{Kind: dsh.EventCall, Tool: "write", Text: fmt.Sprintf(`{"file_path": %q}`, file)})
	tell(dsh.Event{Kind: dsh.EventResult, Text: "Created " + file})
	l.deliver(ctx, file)
	ask(dsh.EventStep)
	request(func() {
		l.holding <- struct{}{}
		select {
		case <-l.finish:
		case <-ctx.Done():
		}
	}, "stop", "Added "+file+".")
	tell(dsh.Event{Kind: dsh.EventIdle, Reason: "completed"})
}

// deliver sends home a commit with one more file, whose name must come last in the tree, as a pack in gitformat-pack(5).
func (l *simulatedLink) deliver(ctx context.Context, file string) {
	pack := bytes.NewBufferString("PACK\x00\x00\x00\x02\x00\x00\x00\x03")
	add := func(code byte, kind, content string) [sha1.Size]byte {
		head := code<<4 | byte(len(content)&15)
		for size := len(content) >> 4; size > 0; size >>= 7 {
			pack.WriteByte(head | 128)
			head = byte(size & 127)
		}
		pack.WriteByte(head)
		packer, _ := zlib.NewWriterLevel(pack, zlib.NoCompression) // the level is valid
		_, _ = io.WriteString(packer, content)                     // a buffer takes all
		packer.Close()
		return sha1.Sum(fmt.Appendf(nil, "%s %d\x00%s", kind, len(content), content))
	}
	const who = "Test <test@example.invalid> 1 +0000"
	blob := add(3, "blob", file+"\n")
	tree := add(2, "tree", fmt.Sprintf("%s100644 %s\x00%s", l.entries, file, blob[:]))
	commit := add(1, "commit", fmt.Sprintf("tree %x\nparent %s\nauthor %s\ncommitter %[3]s\n\nThe files\n", tree, l.base, who))
	sum := sha1.Sum(pack.Bytes())
	l.tree.Store(fmt.Sprintf("%x", tree))
	l.call(ctx, "deliver", map[string]any{"Commit": fmt.Sprintf("%x", commit), "Bundle": cluster.Object{Data: append(pack.Bytes(), sum[:]...)}})
}
