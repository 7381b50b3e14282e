package workers

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

var (
	overflow = scripted.Fail(400, "This model's maximum context length is 65536 tokens")
	// smallServer is llama.cpp's answer.
	smallServer = scripted.Reply{Status: 400, Body: `{"error":{"code":400,"type":"exceed_context_size_error",` +
		`"message":"request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it","n_ctx":8192}}`}
)

// thinking is a step that leaves something to summarise.
func thinking(step scripted.Reply) scripted.Reply {
	step.Text = strings.Repeat("a thought ", 1000)
	return step
}

func lookAround() scripted.Reply {
	return scripted.Tool("read", map[string]any{"file_path": "sub/file"})
}

func TestTheDirectorsWordsAndTheInstructionsSurviveCompaction(t *testing.T) {
	r := rig.Shared(t)
	r.Write("AGENTS.md", "the root's rule\n")
	r.Write("sub/AGENTS.md", "the directory's rule\n")
	r.Write("sub/file", "text\n")
	w := r.Actor(rig.Ask("which colour?"))
	brief := w.Brief + " paint {{it}}\n\n  <all> of it"
	r.Troupe("run", "--label", "first", r.Actor(scripted.Say("the wall is brick")).Brief).Exits(0)
	r.Troupe("run", "--label", "w", "--after", "first", brief)
	r.Troupe("answer", "w", "the answer is green").Exits(0)
	turn := w.Next()
	r.Troupe("send", "w", "mind the edges").Exits(0)
	turn.Reply(lookAround())
	turn = w.Next()
	for range 2 {
		turn.Reply(thinking(lookAround()))
		w.Next().Reply(lookAround())
		w.Next().Reply(overflow)
		turn = w.Next()
		rig.Contains(t, turn.Since(), "compaction engine")
		turn.Reply(scripted.Say("terse"))
		turn = w.Next()
		for _, text := range []string{"terse", brief, "the wall is brick", "which colour?", "the answer is green", "mind the edges", "the root's rule", "the directory's rule"} {
			rig.Equal(t, "copies of "+text, turn.Count(text), 1)
		}
		rig.Equal(t, "the thoughts are left", turn.Has("a thought"), false)
	}
	turn.Reply(lookAround())
	turn = w.Next()
	rig.Equal(t, "copies of the instructions a step later", turn.Count("the root's rule"), 1)
	turn.Reply(scripted.Say("done"))
	r.Troupe("wait", "w").Exits(0)
	r.Troupe("logs", "w").Prints("compacted the context")
	r.Troupe("spawn", "--resume", "w", "once more").Exits(0)
	turn = w.Next()
	rig.Equal(t, "copies of the brief in a follow-up", turn.Count(brief), 1)
	turn.Reply(scripted.Say("done"))
}

func TestARunGoesOnInAFreshSessionIfCompactionCannotWork(t *testing.T) {
	r := rig.Shared(t)
	r.Write("AGENTS.md", "the root's rule\n")
	r.Commit("Start")
	w := r.Actor()
	id := r.Spawn("--worktree", w.Brief)
	turn := w.Next()
	r.Troupe("send", id, "mind the edges").Exits(0)
	for i, summary := range []scripted.Reply{smallServer, {Text: "half a sum", CutOff: true}} {
		file := []string{"one.txt", "two.txt"}[i]
		turn.Reply(thinking(scripted.Write(file, "work\n")))
		w.Next().Reply(smallServer)
		turn = w.Next()
		rig.Contains(t, turn.Since(), "compaction engine")
		turn.Reply(summary)
		turn = w.Next()
		rig.Equal(t, "the steps of a fresh session", turn.Step(), 0)
		rig.Contains(t, turn.Since(), w.Brief, "mind the edges", "the root's rule", "earlier session", "write "+file)
	}
	turn.Reply(scripted.Say("done in the third"))
	r.Troupe("wait", id).Exits(0).Prints("one.txt", "two.txt", "fresh session")
	r.Troupe("logs", id).Prints("could not compact the context", "fresh session")

	r.Spawn("--resume", id, "once more")
	turn = w.Next()
	rig.Equal(t, "a follow-up's steps, and hand-offs", [2]int{turn.Step(), turn.Count("earlier session")}, [2]int{1, 1})
	turn.Reply(scripted.Say("done"))
}

func TestAContextThatCanNeverFitNamesTheSetting(t *testing.T) {
	r := rig.Shared(t)
	for _, c := range []struct {
		first    scripted.Reply
		sessions int32
	}{{smallServer, 1}, {lookAround(), 4}} {
		var sessions atomic.Int32
		w := r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
			if request.Step() > 0 || request.Has("compaction engine") {
				return smallServer
			}
			sessions.Add(1)
			return c.first
		})
		outcome := r.Outcome(r.Spawn(w.Brief))
		rig.Equal(t, "the code", outcome.Error.Code, run.ModelError)
		rig.Contains(t, outcome.Error.Message, "`contextWindow`", "8192 tokens")
		rig.Equal(t, "sessions", sessions.Load(), c.sessions)
	}
}
