package directors

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

type object = map[string]any

// event is a line from oh-my-pi in rpc mode, or from the MCP client.
type event struct {
	Type, ID, Text string
	IsError        bool
	Error          string
	Data           struct{ SessionFile string }
	raw            string
}

// peer is a process that speaks JSON lines.
type peer struct {
	*rig.Process
	t     testing.TB
	input io.WriteCloser

	mu     sync.Mutex
	events []event
	grown  chan struct{}
	lastID int
}

func startPeer(r *rig.Rig, cmd *exec.Cmd) *peer {
	input, err := cmd.StdinPipe()
	rig.Must(r.T, err)
	output, writer, err := os.Pipe()
	rig.Must(r.T, err)
	defer writer.Close()
	cmd.Stdout = writer
	p := &peer{Process: r.Start(cmd), t: r.T, input: input, grown: make(chan struct{}, 1)}
	go func() {
		defer output.Close()
		lines := bufio.NewScanner(output)
		for lines.Buffer(nil, 16<<20); lines.Scan(); {
			e := event{raw: lines.Text()}
			_ = json.Unmarshal(lines.Bytes(), &e) // fields of other types stay empty
			p.mu.Lock()
			p.events = append(p.events, e)
			p.mu.Unlock()
			select {
			case p.grown <- struct{}{}:
			default:
			}
		}
	}()
	return p
}

// send writes a command, and returns its id.
func (p *peer) send(command object) string {
	p.t.Helper()
	p.lastID++
	command["id"] = strconv.Itoa(p.lastID)
	rig.Must(p.t, json.NewEncoder(p.input).Encode(command))
	return strconv.Itoa(p.lastID)
}

// take waits for an event whose line has all the parts, and removes it.
func (p *peer) take(parts ...string) event {
	p.t.Helper()
	matches := func(e event) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(e.raw, part) })
	}
	for expired := time.After(rig.Patience); ; {
		p.mu.Lock()
		if i := slices.IndexFunc(p.events, matches); i >= 0 {
			defer p.mu.Unlock()
			e := p.events[i]
			p.events = slices.Delete(p.events, i, i+1)
			return e
		}
		recent := slices.Clone(p.events[max(0, len(p.events)-10):])
		p.mu.Unlock()
		select {
		case <-p.grown:
		case <-expired:
			p.t.Fatalf("no event has %q; the last were:\n%.600v\nstderr: %s", parts, recent, p.Err)
		}
	}
}

func (p *peer) response(id string) event {
	p.t.Helper()
	return p.take(`"type":"response"`, `"id":"`+id+`"`)
}

// quit hangs up, and waits for the process to exit.
func (p *peer) quit() {
	p.t.Helper()
	rig.Must(p.t, p.input.Close())
	p.Wait().Exits(0)
}

var runID = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f-]{27}`)

// spawns is one step in which a director starts workers, given as label and actor in turn.
func spawns(workers ...any) scripted.Reply {
	var reply scripted.Reply
	for pair := range slices.Chunk(workers, 2) {
		reply.Calls = append(reply.Calls, scripted.Call{Name: "dsh_spawn", Args: object{"label": pair[0], "task": pair[1].(*rig.Actor).Brief}})
	}
	return reply
}

// finish lets a worker complete, and returns once its outcome is stored.
func finish(r *rig.Rig, w *rig.Actor, label, result string) {
	r.T.Helper()
	w.Next().Reply(scripted.Say(result))
	r.Troupe("wait", label).Exits(0)
}
