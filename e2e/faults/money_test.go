//go:build slow

package faults

import (
	"context"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const flashPrice = "prices:\n  deepseek-official/deepseek-flash: {input: 100, cached: 10, output: 1000, cacheWrite: 200}\n"

// dime makes a reply cost ten cents at flashPrice.
func dime(reply scripted.Reply) scripted.Reply {
	reply.Usage = scripted.Usage{Input: 200, CacheWrites: 100, Cached: 1000, Output: 50}
	return reply
}

func TestBudgetsInDollarsNeedAPriceAndSurviveARestart(t *testing.T) {
	r := rig.Own(t)
	const budgets = "budget: {run: $0.25, day: $0.45}\n"
	r.Configure(budgets)
	looping := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return dime(scripted.Bash("false")) })
	r.Troupe("run", looping.Brief).Exits(1).Prints("error [invalid_model]", "no price for deepseek-official/deepseek-flash at 127.0.0.1", "`prices`")
	r.Write(r.State("dsh/settings.yaml"), "llm-pi-ai:\n  providers:\n    own: {api: openai-completions, baseURL: '"+r.ModelURL()+
		"/v1', models: [{id: m, contextWindow: 200000, maxTokens: 8192}, {id: deepseek-v4-pro, contextWindow: 200000, maxTokens: 8192}]}\n")
	r.Troupe("run", "--model", "own/deepseek-v4-pro", looping.Brief).Exits(1).Prints("no price for own/deepseek-v4-pro at 127.0.0.1")
	refused := r.Troupe("spawn", "--model", "own/m", looping.Brief).Exits(1)
	rig.Contains(t, refused.Stdout+refused.Stderr, "`budget.run` is $0.25", "no price for own/m;")
	rig.Equal(t, "requests with no price", len(looping.Requests()), 0)

	r.Configure(budgets + flashPrice)
	r.Troupe("run", "--label", "loop", looping.Brief).Exits(1).Prints("error [budget_exceeded]", "spent $0.30, and `budget.run` is $0.25", "\ncost: $0.30\n")
	rig.Equal(t, "warnings", looping.Last().Count("Wrap up now"), 1)
	r.Troupe("wait", "loop", "--json").Prints(`"usd":0.3`)
	r.Troupe("daemon", "stop").Exits(0)
	r.Troupe("run", "--resume", "loop", "go on").Exits(1).Prints("spent $0.50, and `budget.day` is $0.45", "\ncost: $0.20\n")
	r.Troupe("status").Prints("Cost: $0.50 of $0.45 today, $0 yesterday")

	r.Configure("")
	r.Troupe("run", r.Actor(dime(scripted.Say("done"))).Brief).Exits(0).Prints("\ncost: unknown\n")
	rig.Contains(t, strings.Join(strings.Fields(r.Troupe("usage").Exits(0).Stdout), " "),
		"loop 1500 5000 250 $0.50", "deepseek-official/deepseek-flash 1800 6000 300 $0.50 + unknown")
}

func TestUsageTellsWhatBecameOfEachTask(t *testing.T) {
	r := rig.Own(t)
	r.Configure(flashPrice)
	task := func(label, check string, replies ...scripted.Reply) rig.Result {
		for i := range replies {
			replies[i] = dime(replies[i])
		}
		return r.Troupe("run", "--label", label, "--check", check, r.Actor(replies...).Brief)
	}
	done := scripted.Say("done")
	task("asks", "true", rig.Ask("Which?"), scripted.Write("a", "a"), done).Exits(3)
	r.Troupe("answer", "asks", "that one").Exits(0)
	rig.Equal(t, "the answered run", r.Outcome("asks").Status, run.Completed)
	task("repairs", "test -e b2", scripted.Write("b1", "b"), done, scripted.Write("b2", "b"), done).Exits(0)
	task("unwanted", "true", scripted.Write("c", "c"), done).Exits(0)
	r.Troupe("drop", "unwanted").Exits(0)
	task("fails", "true", scripted.GiveUp("too hard")).Exits(1)
	r.Troupe("run", r.Actor(dime(done)).Brief).Exits(0)

	printed := r.Troupe("usage").Exits(0).Stdout
	t.Log(printed)
	rig.Contains(t, strings.Join(strings.Fields(printed), " "), "PER MERGE deepseek-official/deepseek-flash 1 1 0 0 1 1 0 $0.50")
	report := rig.Decode[api.UsageReport](r.Troupe("usage", "--json"))
	rig.Equal(t, "the cost of a merge", *report.Evidence[0].PerMerge, run.Dollar/2)
	rig.Equal(t, "today's cost", report.TodayUsage.Cost(), "$1.10")
}
