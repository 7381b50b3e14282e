//go:build slow

package workers

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const smallModels = `
- id: llm-deepseek
  config: {models: [{id: narrow, contextWindow: 65536}, {id: deepseek-flash}]}
- id: llm-pi-ai
  config:
    providers:
      gateway:
        api: openai-completions
        baseURL: %s
        apiKeyEnv: DEEPSEEK_API_KEY
        models: [{id: narrow, contextWindow: 65536, maxTokens: 8192}, {id: terse, contextWindow: 131072, maxTokens: 4096}]
`

func TestLongRunsCompactToFitEachModelOfAHost(t *testing.T) {
	r := rig.Own(t)
	r.Write(r.State("dsh/cordis.patch.yml"), fmt.Sprintf(smallModels, r.ModelURL()))
	r.Configure("budget: {run: 0}\n")
	type longRun struct {
		id                  string
		summaries, rejected atomic.Int32
	}
	runs := map[string]*longRun{}
	for model, limits := range map[string]struct {
		window, output int
		compacts       bool
	}{
		"gateway/narrow":                   {65536, 8192, true},
		"gateway/terse":                    {131072, 4096, true},
		"deepseek-official/narrow":         {65536, 65536, true},
		"deepseek-official/deepseek-flash": {1_000_000, 256_000, false},
	} {
		long := &longRun{}
		var steps atomic.Int32
		var brief atomic.Value
		w := r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
			switch {
			case request.MaxTokens > limits.output || len(request.Raw)/4+request.MaxTokens > limits.window:
				long.rejected.Add(1)
				return scripted.Fail(400, "over a limit")
			case strings.Contains(request.Since(), "compaction engine"):
				long.summaries.Add(1)
				return scripted.Say("The brief was " + brief.Load().(string))
			case steps.Add(1) > 24:
				return scripted.Say("done")
			}
			// DSH can shorten old tool results without a summary, but not what the model said. In all, 140,000 tokens.
			return scripted.Reply{Text: strings.Repeat("a thought ", 2300), Calls: scripted.Tool("glob", map[string]any{"pattern": fmt.Sprint(steps.Load())}).Calls}
		})
		brief.Store(w.Brief)
		long.id, runs[model] = r.Spawn("--model", model, w.Brief), long
		defer func() {
			rig.Equal(t, model+" compacted", long.summaries.Load() > 0, limits.compacts)
		}()
	}
	for model, long := range runs {
		outcome := r.Outcome(long.id)
		rig.Equal(t, "requests over the limits of "+model, long.rejected.Load(), 0)
		rig.Equal(t, fmt.Sprint("the outcome on ", model, " ", outcome.Error), outcome.Status, run.Completed)
	}
}

func TestAServerWithLessContextThanDeclaredIsCompactedFor(t *testing.T) {
	r := rig.Own(t)
	r.Write(r.State("dsh/cordis.patch.yml"), fmt.Sprintf(smallModels, r.ModelURL()))
	w := r.Actor(thinking(lookAround()), lookAround(), smallServer, scripted.Say("terse"), scripted.Say("done"))
	r.Troupe("run", "--model", "gateway/narrow", w.Brief).Exits(0).Prints("done")
	rig.Equal(t, "the last request has the summary", w.Last().Has("terse"), true)
}

func TestSummariesThatKeepFailingAreNotPaidForAtEachStep(t *testing.T) {
	r := rig.Own(t)
	r.Write(r.State("dsh/cordis.patch.yml"), fmt.Sprintf(smallModels, r.ModelURL()))
	var summaries atomic.Int32
	w := r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
		switch {
		case strings.Contains(request.Since(), "compaction engine"):
			summaries.Add(1)
			return scripted.Reply{Text: "half a sum", CutOff: true}
		case request.Has("earlier session"):
			return scripted.Say("done")
		case len(request.Raw)/4 > 65536:
			return overflow
		}
		return thinking(scripted.Tool("glob", map[string]any{"pattern": fmt.Sprint(request.Step())}))
	})
	r.Troupe("run", "--model", "gateway/narrow", w.Brief).Exits(0).Prints("done", "fresh session")
	rig.Equal(t, "summaries: two under pressure, and one after the overflow", summaries.Load(), 3)
}
