package faults

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestBudgetsEndALoopAndSurviveARestart(t *testing.T) {
	r := rig.Own(t)
	r.Configure("budget:\n  run: 250\n  day: 450\n")
	looping := r.Scripted(func(context.Context, scripted.Request) scripted.Reply {
		reply := scripted.Bash("false")
		reply.Usage = scripted.Usage{Input: 90, Cached: 5000, Output: 10}
		return reply
	})
	r.Troupe("run", "--label", "loop", looping.Brief).Exits(1).Prints("error [budget_exceeded]", "spent 300 tokens", "budget.run")
	rig.Equal(t, "requests within the run's budget", len(looping.Requests()), 3)

	r.Troupe("daemon", "stop").Exits(0)
	r.Troupe("run", "--resume", "loop", "go on").Exits(1).Prints("error [budget_exceeded]", "spent 500 tokens", "budget.day")
	other := r.Actor(scripted.Say("within budget"))
	r.Project().Troupe("run", other.Brief).Exits(1).Prints("budget.day")
	rig.Equal(t, "requests over the day's budget", len(other.Requests()), 0)

	usage := strings.Join(strings.Fields(r.Troupe("usage").Exits(0).Stdout), " ")
	rig.Contains(t, usage, r.Dir+" 450 25000 50", "loop 450 25000 50", "deepseek-official/deepseek-flash 450 25000 50",
		"today: 500 of a budget of 450")
	r.Configure("budget: {run: 0, day: 0}\n")
	r.Troupe("run", other.Brief).Exits(0)
}

func tooManyRequests(retryAfter string) scripted.Reply {
	reply := scripted.Fail(http.StatusTooManyRequests, "slow down")
	if retryAfter != "" {
		reply.Header = http.Header{"Retry-After": {retryAfter}}
	}
	return reply
}

func TestSixteenWorkersFinishOnAProviderThatTakesTwo(t *testing.T) {
	r := rig.Own(t)
	var mu sync.Mutex
	var serving, refusals int
	refused := make(chan struct{})
	w := r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
		mu.Lock()
		if serving == 2 {
			defer mu.Unlock()
			if refusals++; refusals == 1 {
				close(refused)
			}
			return tooManyRequests("")
		}
		serving++
		mu.Unlock()
		<-refused
		mu.Lock()
		defer mu.Unlock()
		serving--
		return scripted.Say("served")
	})
	var runs []*rig.Process
	for range 16 {
		runs = append(runs, r.Background("run", w.Brief))
	}
	for _, run := range runs {
		run.Wait().Exits(0)
	}
}

func TestRetryAfterHoldsEveryWorkerAndShowsInTheList(t *testing.T) {
	r := rig.Own(t)
	r.Troupe("run", "--timeout", "1m", r.Actor(tooManyRequests("3600")).Brief).Exits(1).
		Prints("error [model_error]", "limiting requests", "1h0m0s")

	// DSH alone would give up on a wait this long.
	first := r.Actor(tooManyRequests("600"))
	id := r.Spawn(first.Brief)
	r.Background("logs", "-f", id).Out.Await("rate limited")
	second := r.Actor()
	id = r.Spawn(second.Brief)
	r.Background("logs", "-f", id).Out.Await("rate limited")
	rig.Equal(t, "workers shown as limited", strings.Count(r.Troupe("list").Stdout, "rate limited by deepseek-official until"), 2)
	r.Troupe("kill", "--all").Exits(0)
	rig.Equal(t, "requests", fmt.Sprint(len(first.Requests()), len(second.Requests())), "1 0")
}

func TestASilentStreamIsRetriedThenFailsAndFreesItsSlot(t *testing.T) {
	r := rig.Own(t)
	r.Configure("workers: 1\noutage: 1s\n")
	r.Write(r.State("dsh/settings.yaml"), "llm-deepseek:\n  streamIdleTimeoutMs: 1500\n")
	silent := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return scripted.Reply{Stall: true} })
	id := r.Spawn(silent.Brief)
	next := r.Spawn(r.Actor(scripted.Say("next")).Brief)
	r.Troupe("wait", id).Exits(1).Prints("error [model_error]", "going silent")
	rig.Equal(t, "tries", len(silent.Requests()), 2)
	r.Troupe("wait", next).Exits(0)
}
