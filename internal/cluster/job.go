package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
)

var errReleased = errors.New("the job was withdrawn")

// Needs say which nodes may take a job. Jobs with equal needs share a queue, and are taken in the order offered.
type Needs struct {
	Names     []string // nil is any node
	Platforms []string // nil is any
	// Check is set for a check. A node runs one of those at a time, besides its Slots.
	Check bool
	// Detail is for the node's Fit. It is sealed on the way.
	Detail string
}

// Allows goes by a node's name and platform.
func (n Needs) Allows(s Status) bool {
	return (n.Names == nil || slices.Contains(n.Names, s.Name)) && (n.Platforms == nil || slices.Contains(n.Platforms, s.Platform))
}

// Job is a request for a slot on a node, and then the hold on that slot.
type Job struct {
	home   *Home
	queue  *queue
	id     string
	number int
	holder string
	pinned bool
	ready  chan struct{}

	// These are under the Home's mu.
	node     string
	slot     int
	delivery uint64
	refused  int // one more than the beat since which JetStream has refused to queue it, or 0
	err      error
	hold     *Link // has no data, and lasts while both ends want the job
}

// claim is a node's request for a job that it has pulled.
type claim struct {
	Node     string `json:"node"`
	Queue    string `json:"queue"`
	Job      string `json:"job"`
	Slot     int    `json:"slot"`
	Delivery uint64 `json:"delivery"` // JetStream's count for the message
}

// Offer queues a job and returns at once. If pinned is set, Names has one node, and the job fails with ErrGone once that one is gone.
func (h *Home) Offer(needs Needs, holder string, pinned bool) *Job {
	needs.Names, needs.Platforms = slices.Clone(needs.Names), slices.Clone(needs.Platforms)
	slices.Sort(needs.Names)
	slices.Sort(needs.Platforms)
	text, _ := json.Marshal(needs)
	name := digest(h.conn.key, h.id+string(text))

	h.mu.Lock()
	defer h.mu.Unlock()
	if h.queues[name] == nil {
		h.queues[name] = &queue{name: name, needs: needs}
	}
	h.offers++
	j := &Job{
		home: h, queue: h.queues[name], id: h.address + strconv.Itoa(h.offers), number: h.offers,
		holder: holder, pinned: pinned && len(needs.Names) == 1, ready: make(chan struct{}),
	}
	h.jobs[j.id], j.queue.used = j, h.beat
	h.unsent = append(h.unsent, j)
	h.work.Fire()
	if j.failIfGone(); h.ctx.Err() != nil {
		j.finish(h.closedErr())
	}
	return j
}

// Ready closes when a node has taken the job, or it has failed.
func (j *Job) Ready() <-chan struct{} { return j.ready }

// Result is known once the job is Ready. slot is the lowest free number on that node, from 1; a check has Slots+1.
func (j *Job) Result() (node string, slot int, _ error) {
	j.home.mu.Lock()
	defer j.home.mu.Unlock()
	return j.node, j.slot, j.err
}

// Release withdraws the job, or frees its slot. It never waits, and may be called twice.
func (j *Job) Release() {
	j.home.mu.Lock()
	defer j.home.mu.Unlock()
	j.finish(errReleased)
}

// Held reports whether a node has the job, and still keeps its slot for it.
func (j *Job) Held() bool {
	j.home.mu.Lock()
	defer j.home.mu.Unlock()
	return j.hold != nil && j.hold.ctx.Err() == nil
}

func (j *Job) waiting() bool { return j.hold == nil && j.err == nil }

func (j *Job) failIfGone() {
	if j.pinned && j.waiting() {
		if err := j.home.gone(j.queue.needs.Names[0]); err != nil {
			j.finish(err)
		}
	}
}

// finish forgets the job. err is its result if it was still waiting.
func (j *Job) finish(err error) {
	h := j.home
	delete(h.jobs, j.id)
	if j.hold != nil {
		j.hold.Close()
	} else if j.err == nil {
		j.err = err
		close(j.ready)
		h.unsent = append(h.unsent, j)
		h.work.Fire()
	}
}

// expire ends the lease of a job that is held, and with it the holder's links to that node.
func (j *Job) expire() {
	h := j.home
	if h.jobs[j.id] == nil {
		return
	}
	for _, l := range h.linksTo(j.hold.peer) {
		if l.holder == j.holder && l.holder != "" {
			l.lose("its job's lease has ended")
		}
	}
	j.finish(nil)
}

// grant answers a claim. Closing its link tells the node to remove the job's message, and losing it to put that back.
func (h *Home) grant(m *message) {
	j, node, answer := h.jobs[m.Claim.Job], h.members[m.Claim.Node], kindClose
	switch {
	case j == nil || j.queue.name != m.Claim.Queue:
	case j.hold != nil:
		if m.Claim.Delivery > j.delivery && j.hold.peer != m.From {
			j.expire()
		}
	case node == nil || node.address != m.From || !node.Present || !h.eligible(node, j.queue.needs):
		answer = kindLost
	default:
		j.node, j.slot, j.delivery = node.Name, m.Claim.Slot, m.Claim.Delivery
		j.hold = h.open(&Link{id: m.Link, peer: m.From}, &message{Kind: kindAlive})
		context.AfterFunc(j.hold.ctx, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			j.expire()
		})
		close(j.ready)
		return
	}
	h.post(&message{to: m.From, Kind: answer, Link: m.Link})
}

func (h *Home) eligible(m *member, needs Needs) bool {
	return m.Version == h.version && needs.Allows(m.Status)
}
