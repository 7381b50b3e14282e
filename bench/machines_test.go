package bench

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/e2e/rig/broker"
	"troupe/internal/scripted"
)

var clusterLogin = broker.Alice + ":" + broker.Password(broker.Alice)

// inCluster is a user whose settings name a broker of their own.
func inCluster(b *testing.B, settings string) (*rig.Rig, *broker.Broker) {
	server := broker.Start(b, broker.Options{})
	r := rig.Own(b)
	r.Write(r.State("cluster.creds"), clusterLogin)
	r.Configure(fmt.Sprintf("cluster: %s\n%s", server.URL, settings))
	return r, server
}

// succeed runs troupe for as long as it takes, which for a fleet on a busy machine may be past rig.Patience.
func succeed(r *rig.Rig, input []byte, args ...string) error {
	cmd := r.Command(rig.Binary, args...)
	cmd.Stdin, cmd.WaitDelay = bytes.NewReader(input), time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("troupe %s: %w: %.2000s", args[0], err, output)
	}
	return nil
}

func spawnAll(r *rig.Rig, briefs []string) {
	var tasks []byte
	for _, brief := range briefs {
		tasks = fmt.Appendf(tasks, "- {task: %q}\n", brief)
	}
	rig.Must(r.T, succeed(r, tasks, "spawn", "--file", "-"))
}

func landAll(r *rig.Rig, prefix string, n int) {
	rig.Must(r.T, succeed(r, nil, "land"))
	rig.Equal(r.T, "the tasks that landed", len(strings.Fields(r.Git("ls-files", prefix+"*"))), n)
}

// fourNodes models a check that fills a machine, which therefore has one slot.
func fourNodes(b *testing.B, t *table) {
	const check = "sleep 2"
	n := taskCount(b, 64)
	var taken []series
	for _, count := range []int{4, 1} {
		r, server := inCluster(b, "workers: 0\n")
		configure(r, "check: "+check+"\n")
		task := func(file string) string {
			return r.Actor(scripted.Write(file, "x"), scripted.Bash(check), scripted.Say(result())).Brief
		}
		for i := range count {
			node := r.Node(fmt.Sprint("node", i), server.URL, clusterLogin, 1).Boot()
			r.AwaitNodes(node)
			r.Spawn("--on", node.Name, task(fmt.Sprint("warm", i)))
		}
		r.Troupe("wait", "--all").Exits(0)
		landAll(r, "warm", count)
		var briefs []string
		for i := range n {
			briefs = append(briefs, task(fmt.Sprint("task", i)))
		}
		taken = append(taken, seconds(timeOf(func() {
			spawnAll(r, briefs)
			rig.Must(b, succeed(r, nil, "wait", "--all"))
			landAll(r, "task", n)
		})))
	}
	t.compare(fmt.Sprintf("%d tasks on 4 nodes, from brief to landed", n), taken[0], "one node", taken[1], ratioAtMost(0.3))
}

func seconds(d time.Duration) series { return series{"s", []float64{d.Seconds()}} }

func remoteDispatch(b *testing.B, t *table) {
	r, server := inCluster(b, "")
	commitFiles(r, 1000)
	r.AwaitNodes(r.Node("near", server.URL, clusterLogin, 4).Boot())
	m := newModel(r)
	for i, measure := range []string{"`troupe run --on NODE` to the first model request, warm, among 1,000 files", "The same straight after a new commit"} {
		taken := interleave(1, taskCount(b, 11), m.dispatch(i == 1, "--on", "near"), m.dispatch(i == 1, "--worktree"))
		t.compare(measure, taken[0], "`--worktree` here", taken[1], ratioAtMost(2))
	}
	roundTrips(b, t)
	dispatchProcesses(b, t)
}

func moveOn(r *rig.Rig) {
	r.Write("README.md", result())
	r.Commit("Move on")
}

func (m *model) dispatch(newCommit bool, flags ...string) func() time.Duration {
	return func() time.Duration {
		time.Sleep(1500 * time.Millisecond) // or one side would make its spare checkout during the other's sample
		if newCommit {
			moveOn(m.r)
		}
		return m.troupeJob(flags...).spawn
	}
}

// roundTrips counts them by what a slow link to the node adds.
func roundTrips(b *testing.B, t *table) {
	const roundTrip = 300 * time.Millisecond
	var delay atomic.Int64
	r, server := inCluster(b, "")
	r.AwaitNodes(r.Node("far", slowLink(b, server, &delay), clusterLogin, 4).Boot())
	m := newModel(r)
	var steps []time.Duration
	job := func() time.Duration {
		began, command := time.Now(), r.Background("run", "--on", "far", m.brief)
		first := m.next()
		answered := first.answer(scripted.Bash("true"))
		second := m.next()
		second.answer(scripted.Say(result()))
		command.Wait().Exits(0)
		steps = append(steps, second.at.Sub(answered))
		return first.at.Sub(began)
	}
	measure := func() []series {
		steps = nil
		return append(interleave(0, 3, job, func() time.Duration { moveOn(r); return job() }), times(steps))
	}
	job()
	quick := measure()
	delay.Store(int64(roundTrip / 2))
	for i, slow := range measure() {
		what := []string{"Round trips to the node in a dispatch", "The same after a new commit", "The same from a tool call to the next model request"}[i]
		t.add(what, figure((slow.median()-quick[i].median())/float64(roundTrip.Milliseconds())), "", "", "", "")
	}
}

func dispatchProcesses(b *testing.B, t *table) {
	r, server := inCluster(b, "")
	log := newTally(r)
	script := r.Write(filepath.Join(r.Home, "logged/git"), fmt.Sprintf("#!/bin/sh\necho \"$HOME:\" >>%s\nPATH='%s' exec git \"$@\"\n", log.path, r.Env["PATH"]))
	r = r.With("PATH", filepath.Dir(script)+":"+r.Env["PATH"])
	node := r.Node("near", server.URL, clusterLogin, 4).Boot()
	r.AwaitNodes(node)
	m := newModel(r)
	count := func(flags ...string) (here, there int) {
		time.Sleep(1500 * time.Millisecond) // for what the last run left to do in the background
		rig.Must(b, os.Truncate(log.path, 0))
		command := r.Background(append([]string{"run", m.brief}, flags...)...)
		first, calls := m.next(), r.Read(log.path)
		first.answer(scripted.Say(result()))
		command.Wait().Exits(0)
		return strings.Count(calls, r.Home+":"), strings.Count(calls, node.Home+":")
	}
	m.troupeJob("--on", "near")
	m.troupeJob("--worktree")
	for _, what := range []string{"git processes in a dispatch", "The same after a new commit"} {
		here, there := count("--on", "near")
		local, _ := count("--worktree")
		t.add(what, fmt.Sprintf("%d here, %d there", here, there), fmt.Sprint("`--worktree` here: ", local), "", "", "")
		moveOn(r)
	}
}

// slowLink is the URL of a way to the broker that holds each byte back for delay, in either direction.
func slowLink(b *testing.B, server *broker.Broker, delay *atomic.Int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(b, err)
	context.AfterFunc(b.Context(), func() { listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", server.Address); err != nil {
				near.Close()
			} else {
				go passLate(near, far, delay)
				go passLate(far, near, delay)
			}
		}
	}()
	return "nats://" + listener.Addr().String()
}

func passLate(to io.WriteCloser, from io.Reader, delay *atomic.Int64) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1024)
	go func() {
		defer close(pieces)
		for {
			data := make([]byte, 32<<10)
			n, err := from.Read(data)
			if pieces <- (piece{data[:n], time.Now().Add(time.Duration(delay.Load()))}); err != nil {
				return
			}
		}
	}()
	defer to.Close()
	for p := range pieces {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the other direction's read fails too
	}
}
