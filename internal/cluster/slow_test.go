//go:build slow

package cluster

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"troupe/e2e/rig/broker"
)

func TestALargeObject(t *testing.T) {
	l := embedded(t)
	h, n := startHome(t, l, short), startNode(t, l, NodeOptions{Name: "a"})
	near, far := dial(t, h, "a", "w"), next(t, n.links)
	carry(t, far, near, 200<<20)
	echo(t, near, "still here")
}

func TestAHundredNodesHoldAThousandJobs(t *testing.T) {
	l := embedded(t)
	h := startHome(t, l, 5*short)
	for i := range 100 {
		startNode(t, l, NodeOptions{Name: "n" + strconv.Itoa(i), Slots: 10})
	}
	var jobs []*Job
	var links []*Link
	for i := range 1000 {
		jobs = append(jobs, h.Offer(Needs{}, strconv.Itoa(i), false))
	}
	for i, j := range jobs {
		next(t, j.Ready())
		node, _, _ := j.Result()
		links = append(links, dial(t, h, node, strconv.Itoa(i)))
	}
	for range beatsPerLease + 2 {
		next(t, h.beaten.Next())
	}
	for _, link := range links {
		echo(t, link, "still here")
	}
}

func TestAClusterOfThreeLosesEachServerInTurn(t *testing.T) {
	var routes, urls []string
	var held []net.Listener
	for range 3 {
		held = append(held, must(net.Listen("tcp", "127.0.0.1:0")))
		routes = append(routes, fmt.Sprintf(`"nats://%s"`, held[len(held)-1].Addr()))
	}
	var brokers []*broker.Broker
	for i, listener := range held {
		listener.Close()
		b := broker.Start(t, broker.Options{Config: fmt.Sprintf(`
server_name: s%d
authorization {user: alice, password: troupe-random-dummy-alice}
cluster {name: three, listen: "%s", routes: [%s]}`, i, listener.Addr(), strings.Join(routes, ", "))})
		brokers, urls = append(brokers, b), append(urls, b.URL)
	}
	whole := func() { // the server has no event for this
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(retryDelay) {
			ready, peers := 0, 0
			for _, b := range brokers {
				if peers += len(b.Server().JetStreamClusterPeers()); b.Server().Healthz(nil).Error == "" {
					ready++
				}
			}
			if ready == 3 && peers == 3 {
				return
			}
		}
		t.Fatal("the cluster did not form")
	}
	whole()
	l := login(strings.Join(urls, ","), broker.Alice)
	h, n := startHome(t, l, 10*short), startNode(t, l, NodeOptions{Name: "a", Slots: 1})
	if replicas := must(h.stream()).CachedInfo().Config.Replicas; replicas != 3 {
		t.Errorf("the stream has %d replicas", replicas)
	}
	job := taken(t, h.Offer(Needs{}, "w", false), "a", 1)
	carry(t, dial(t, h, "a", "w"), next(t, n.links), 2*partSize)
	for _, b := range brokers {
		waiting := h.Offer(Needs{}, "w", false)
		b.Stop()
		job.Release()
		job = taken(t, waiting, "a", 1)
		carry(t, dial(t, h, "a", "v"), next(t, n.links), 2*partSize)
		b.Start()
		whole()
	}
}

func BenchmarkDispatch(b *testing.B) {
	l := embedded(b)
	h := startHome(b, l, long)
	startNode(b, l, NodeOptions{Name: "a", Slots: 4})
	for b.Loop() {
		j := h.Offer(Needs{}, "w", false)
		<-j.Ready()
		must(h.Dial(b.Context(), "a", "w")).Close()
		j.Release()
	}
}
