package bench

import (
	"context"
	"fmt"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// arrival is a model request that is held until the benchmark answers it.
type arrival struct {
	scripted.Request
	at    time.Time
	reply chan<- scripted.Reply
}

// model plays any number of conversations that begin with its brief.
type model struct {
	r        *rig.Rig
	brief    string
	arrivals chan arrival
}

func newModel(r *rig.Rig) *model {
	m := &model{r: r, arrivals: make(chan arrival)}
	m.brief = r.Scripted(func(ctx context.Context, request scripted.Request) scripted.Reply {
		if len(request.Tools) == 0 {
			return scripted.Say("A title") // stock DSH asks for one alongside
		}
		reply := make(chan scripted.Reply, 1)
		select {
		case m.arrivals <- arrival{request, time.Now(), reply}:
		case <-ctx.Done():
		}
		select {
		case answer := <-reply:
			return answer
		case <-ctx.Done():
			return scripted.Reply{Drop: true}
		}
	}).Brief
	return m
}

func (m *model) next() arrival { return rig.Receive(m.r.T, "a model request", m.arrivals) }

// gather waits until n requests are held at once, and returns when the last one came.
func (m *model) gather(n int) (held []arrival, last time.Time) {
	for range n {
		a := m.next()
		if held = append(held, a); a.at.After(last) {
			last = a.at
		}
	}
	return held, last
}

// answer replies, and returns when.
func (a arrival) answer(reply scripted.Reply) time.Time {
	now := time.Now()
	a.reply <- reply
	return now
}

// result is a worker's last message. No two are alike, and none is part of another.
func result() string {
	results++
	return fmt.Sprintf("Finished piece %d.", results)
}

var results int

// settle lets the work that follows one sample end before the next begins.
func settle() { time.Sleep(150 * time.Millisecond) }
