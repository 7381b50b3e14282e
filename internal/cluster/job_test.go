package cluster

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestJobsAreTakenInOrderAndChecksHaveTheirOwnSlot(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	var jobs []*Job
	for range 12 {
		jobs = append(jobs, h.Offer(Needs{}, "w", false))
	}
	jobs[2].Release()
	startNode(t, l, NodeOptions{Name: "a", Slots: 2})
	taken(t, jobs[0], "a", 1)
	held := taken(t, jobs[1], "a", 2)
	check, second := h.Offer(Needs{Check: true}, "c", false), h.Offer(Needs{Check: true}, "d", false)
	taken(t, check, "a", 3)
	if s := h.Nodes()[0]; s.Busy != 2 || !s.Checking || s.Slots != 2 || s.Platform != runtime.GOOS+"/"+runtime.GOARCH {
		t.Errorf("the status is %+v", s)
	}
	for _, j := range jobs[3:] {
		waits(t, j)
		held.Release()
		held.Release()
		held = taken(t, j, "a", 2)
	}
	waits(t, second)
	check.Release()
	taken(t, second, "a", 3)
	echo(t, dial(t, h, "a", "w"), "hello")
}

func TestSlotsAreNeverExceededAcrossQueuesAndDaemons(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	homes := []*Home{startHome(t, l, long), must(NewHome(connect(t, l), "other", "v1", long))}
	defer homes[1].Close()
	startNode(t, l, NodeOptions{Name: "a", Slots: 2})
	startNode(t, l, NodeOptions{Name: "b", Slots: 2})
	type place struct {
		node string
		slot int
	}
	var inUse sync.Map
	done := make(chan bool, 120)
	for i := range cap(done) {
		j := homes[i%2].Offer([]Needs{{}, {Detail: "x"}, {Names: []string{"a"}}}[i%3], "w", false)
		go func() {
			<-j.Ready()
			node, slot, err := j.Result()
			_, twice := inUse.LoadOrStore(place{node, slot}, true)
			runtime.Gosched()
			inUse.Delete(place{node, slot})
			j.Release()
			done <- err == nil && !twice && slot <= 2 && (i%3 != 2 || node == "a")
		}()
	}
	for range cap(done) {
		if !next(t, done) {
			t.Error("a job had a slot that was not free, or not for it")
		}
	}
}

func TestANodesOwnQueueGoesFirst(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	own := Needs{Names: []string{"a"}}
	held := taken(t, h.Offer(own, "w", true), "a", 1)
	shared := h.Offer(Needs{}, "w", false)
	jobs := []*Job{h.Offer(own, "w", true), h.Offer(own, "w", true)}
	taken(t, h.Offer(Needs{Check: true}, "c", false), "a", 2) // so the others are in the stream
	for _, j := range append(jobs, shared) {
		held.Release()
		held = taken(t, j, "a", 1)
	}
}

func TestOnlyNodesThatFitGetAJob(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, short)
	var hasKey atomic.Bool
	startNode(t, l, NodeOptions{Name: "old", Version: "v0", Slots: 4})
	startNode(t, l, NodeOptions{Name: "a", Slots: 4, Fit: func(_ context.Context, detail string) error {
		if detail == "key" && !hasKey.Load() {
			return errors.New("no key")
		}
		return nil
	}})
	await(t, h, "old", func(s Status) bool { return strings.Contains(s.Problem, "runs troupe v0") })
	needsKey, elsewhere := h.Offer(Needs{Detail: "key"}, "w", false), h.Offer(Needs{Platforms: []string{"plan9/mips"}}, "w", false)
	onOld, onNone := h.Offer(Needs{Names: []string{"old"}}, "w", true), h.Offer(Needs{Names: []string{"none"}}, "w", true)
	patient := h.Offer(Needs{Names: []string{"none"}}, "w", false)
	await(t, h, "a", func(s Status) bool { return s.Problem == "no key" })
	waits(t, needsKey)
	hasKey.Store(true)
	taken(t, needsKey, "a", 1)
	await(t, h, "a", func(s Status) bool { return s.Problem == "" })

	for node, j := range map[string]*Job{"old": onOld, "none": onNone} {
		next(t, j.Ready())
		if _, _, err := j.Result(); !errors.Is(err, ErrGone) {
			t.Errorf("the job pinned to %s has %v", node, err)
		}
		if _, err := h.Dial(t.Context(), node, "w"); !errors.Is(err, ErrGone) {
			t.Errorf("dialling %s gives %v", node, err)
		}
	}
	waits(t, elsewhere)
	waits(t, patient)
}

func TestAWithdrawnJobLeavesTheStream(t *testing.T) {
	t.Parallel()
	l := embedded(t)
	h := startHome(t, l, long)
	startNode(t, l, NodeOptions{Name: "a"})
	j := h.Offer(Needs{}, "w", false)
	check := taken(t, h.Offer(Needs{Check: true}, "c", false), "a", 1)
	j.Release()
	check.Release()
	taken(t, h.Offer(Needs{Check: true}, "c", false), "a", 1)
	if _, err := must(h.stream()).GetLastMsgForSubject(t.Context(), h.subject(j.queue.name+".*")); err == nil {
		t.Error("its message is still there")
	}
}
