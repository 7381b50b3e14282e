package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// idleBeats is how long nodes go on pulling a queue that has no jobs.
const idleBeats = 20 * beatsPerLease

// queue is a Home's consumer for one set of needs. Its messages are empty: a job's id ends the subject.
type queue struct {
	name  string
	needs Needs
	used  int  // the last beat at which it had a job
	open  bool // its consumer has been made, so nodes are told of it
	fresh bool // and was seen since the last offerAgain
}

// queueInfo is what a node is told of a queue.
type queueInfo struct {
	Name   string `json:"name"`
	Detail string `json:"detail,omitempty"`
	Check  bool   `json:"check,omitempty"`
	Own    bool   `json:"own,omitempty"` // no other node pulls it
}

// assign tells a node which queues to pull.
func (h *Home) assign(m *member) {
	var queues []queueInfo
	for _, q := range h.queues {
		if q.open && h.eligible(m, q.needs) {
			queues = append(queues, queueInfo{q.name, q.needs.Detail, q.needs.Check, len(q.needs.Names) == 1})
		}
	}
	h.post(&message{to: m.address, Kind: kindQueues, Home: h.id, Lease: h.lease, Queues: queues})
}

// offerAgain repairs what the broker may have lost, and forgets idle queues.
func (h *Home) offerAgain() {
	h.unsent = slices.DeleteFunc(h.unsent, (*Job).waiting)
	for _, j := range slices.SortedFunc(maps.Values(h.jobs), func(a, b *Job) int { return cmp.Compare(a.number, b.number) }) {
		if j.queue.used = h.beat; j.waiting() {
			h.unsent = append(h.unsent, j)
		}
	}
	for name, q := range h.queues {
		if q.fresh = false; h.beat-q.used > idleBeats {
			delete(h.queues, name)
		}
	}
	h.work.Fire()
}

// subject is below the Home's part of the stream.
func (h *Home) subject(rest string) string {
	return h.conn.prefix + "job." + digest(h.conn.key, h.id) + "." + rest
}

// prepare makes the stream, and removes the jobs of this Home's last daemon. It waits out an election.
func (h *Home) prepare() error {
	for start := time.Now(); ; {
		stream, err := h.stream()
		if err == nil {
			err = stream.Purge(h.ctx, jetstream.WithPurgeSubject(h.subject(">")))
		}
		if err == nil {
			return nil
		} else if time.Since(start) > 2*requestTimeout || !wait(h.ctx, time.After(retryDelay)) {
			return fmt.Errorf("make the stream %s: %w: check the cluster's JetStream and the account's limits", h.conn.name, err)
		}
	}
}

func (h *Home) stream() (jetstream.Stream, error) {
	c := h.conn
	stream, err := c.js.Stream(h.ctx, c.name)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return stream, err
	}
	return replicated(c, func(replicas int) (jetstream.Stream, error) {
		return c.js.CreateStream(h.ctx, jetstream.StreamConfig{
			Name: c.name, Subjects: []string{c.prefix + "job.>"}, Retention: jetstream.WorkQueuePolicy,
			MaxAge: 24 * time.Hour, MaxMsgs: 100_000, Replicas: replicas,
		})
	})
}

// publish brings the stream in line with the jobs, one at a time so that they keep their order.
func (h *Home) publish() {
	var stream jetstream.Stream
	for h.ctx.Err() == nil {
		work := h.work.Next()
		h.mu.Lock()
		if len(h.unsent) == 0 {
			h.mu.Unlock()
			wait(h.ctx, work)
			continue
		}
		j := h.unsent[0]
		h.unsent = h.unsent[1:]
		waiting, withdrawn, fresh := j.waiting(), j.err != nil, j.queue.fresh
		j.queue.fresh = fresh || waiting
		h.mu.Unlock()

		var err error
		if stream == nil || waiting && !fresh {
			stream, err = h.stream()
		}
		if err == nil && waiting && !fresh {
			err = h.makeQueue(stream, j.queue)
		}
		subject := h.subject(j.queue.name + "." + j.id)
		if err == nil && waiting {
			err = h.publishOnce(subject)
		} else if err == nil && withdrawn {
			// One that stays is removed when a node claims it.
			if stored, err := stream.GetLastMsgForSubject(h.ctx, subject); err == nil {
				_ = stream.DeleteMsg(h.ctx, stored.Sequence)
			}
		}
		if err != nil {
			stream = nil
			wait(h.ctx, time.After(retryDelay))
		}
		h.mu.Lock()
		if err == nil {
			j.refused = 0
		} else {
			h.failIfRefused(j, err)
			h.offerAgain()
		}
		h.mu.Unlock()
	}
}

// failIfRefused ends a job that the broker has refused for a lease, or it would wait for ever and hold up the others. The caller holds mu.
func (h *Home) failIfRefused(j *Job, err error) {
	_, isAPI := errors.AsType[*jetstream.APIError](err)
	if !j.waiting() || !isAPI && !errors.Is(err, jetstream.ErrNoStreamResponse) && !errors.Is(err, nats.ErrNoResponders) {
		return
	}
	for _, behind := range slices.Concat(h.unsent, []*Job{j}) {
		behind.refused = cmp.Or(behind.refused, h.beat+1)
	}
	if errors.Is(err, jetstream.ErrMaximumConsumersLimit) {
		j.finish(fmt.Errorf("make a queue in the cluster: %w: raise the NATS account's max_consumers", err))
	} else if h.beat-max(h.connected, j.refused-1) > beatsPerLease {
		j.finish(fmt.Errorf("the cluster has refused the job for %s: %w: check that its JetStream is on, has free disk, and is within the account's limits", h.lease, err))
	}
}

func (h *Home) publishOnce(subject string) error {
	_, err := h.conn.js.Publish(h.ctx, subject, nil, jetstream.WithExpectLastSequencePerSubject(0))
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence {
		return nil
	}
	return err
}

func (h *Home) makeQueue(stream jetstream.Stream, q *queue) error {
	_, err := stream.CreateOrUpdateConsumer(h.ctx, jetstream.ConsumerConfig{
		Durable: q.name, FilterSubject: h.subject(q.name + ".*"), AckPolicy: jetstream.AckExplicitPolicy, AckWait: h.lease,
		MaxAckPending: 100_000, MaxWaiting: 4096, InactiveThreshold: max(10*time.Minute, 4*h.lease),
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	if err == nil && !q.open {
		q.open = true
		for _, m := range h.members {
			if m.Present && h.eligible(m, q.needs) {
				h.assign(m)
			}
		}
	}
	return err
}
