// Package team tests auto-team through `troupe team`, and through `dsh web` with the plugin installed.
package team

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

// own is a rig of its own that shares Node's compiled code with the others, since DSH's boots are most of what these tests cost.
func own(t *testing.T) *rig.Rig {
	r, compiled := rig.Own(t), filepath.Join(filepath.Dir(rig.Binary), "compiled")
	rig.Must(t, errors.Join(os.MkdirAll(compiled, 0o700), os.Mkdir(r.State("shims"), 0o700), os.Symlink(compiled, r.State("shims/compiled"))))
	return r.With("NODE_COMPILE_CACHE", compiled)
}

// subtest runs a subtest in a new project of the shell's.
func subtest(shell *rig.Rig, name string, test func(*rig.Rig)) {
	shell.T.(*testing.T).Run(name, func(t *testing.T) {
		r := shell.Project()
		r.T = t
		test(r)
	})
}

type args = map[string]any

// lead is a Lead's model, which the test answers a request at a time. It passes on reports by itself, since they come when they will.
type lead struct {
	*rig.Actor
	t        testing.TB
	reporter *rig.Actor
	turns    chan turn
	current  turn
}

type turn struct {
	scripted.Request
	reply chan scripted.Reply
}

const reportIntro = "The reporter has an update"

var onlyAReport = regexp.MustCompile(`^` + reportIntro + `.*\n  (.*)$`)

func newLead(r *rig.Rig) *lead {
	l := &lead{t: r.T, turns: make(chan turn, 64)}
	l.reporter = r.Scripted(func(_ context.Context, req scripted.Request) scripted.Reply {
		if req.Step() == 0 {
			return scripted.Say("The team has started.")
		}
		return scripted.Say("News: " + strings.Join(strings.Fields(req.Since()), " "))
	})
	l.Actor = r.Scripted(func(ctx context.Context, req scripted.Request) scripted.Reply {
		switch report := onlyAReport.FindStringSubmatch(req.Since()); {
		case len(req.Tools) == 0:
			return scripted.Say("A title")
		case report != nil:
			return scripted.Say(report[1])
		}
		next := turn{req, make(chan scripted.Reply, 1)}
		l.turns <- next
		select {
		case reply := <-next.reply:
			return reply
		case <-ctx.Done():
			return scripted.Reply{Drop: true}
		}
	})
	return l
}

// receives waits for the next request, whose new messages must have each text.
func (l *lead) receives(texts ...string) scripted.Request {
	l.t.Helper()
	l.current = rig.Receive(l.t, "a request of the Lead with "+strings.Join(texts, ", "), l.turns)
	rig.Contains(l.t, l.current.Since(), texts...)
	return l.current.Request
}

// does replies, and waits for the next request.
func (l *lead) does(reply scripted.Reply, thenReceives ...string) scripted.Request {
	l.t.Helper()
	l.current.reply <- reply
	return l.receives(thenReceives...)
}

// until ends the turn unless the Lead has the text already, and is then woken with it.
func (l *lead) until(text string) {
	l.t.Helper()
	if !l.current.Has(text) {
		l.does(scripted.Say("Waiting."), text)
	}
}

// says ends the turn.
func (l *lead) says(text string) { l.current.reply <- scripted.Say(text) }

func (l *lead) score(factors ...int) scripted.Reply {
	given := args{"objective": "Build it " + l.reporter.Brief}
	for i, name := range []string{"scope", "parallelism", "ambiguity", "risk", "expected_steps"} {
		given[name] = factors[i]
	}
	return scripted.Tool("auto_team_score", given)
}

func (l *lead) small() scripted.Reply { return l.score(3, 2, 2, 2, 2) }

// large is an exact tie with the threshold.
func (l *lead) large() scripted.Reply { return l.score(4, 2, 4, 3, 3) }

const (
	solo   = `{"decision":"solo","goal":"none"}`
	formed = `{"decision":"team","goal":"started","reporter":"reporter"}`
	policy = "You are the Lead of a team"
	round  = "<goal_round>"
)

// completes tries to complete the goal.
func (l *lead) completes(thenReceives ...string) scripted.Request {
	l.t.Helper()
	var got struct{ Goal args }
	rig.Must(l.t, json.Unmarshal([]byte(l.does(scripted.Tool("get_goal", args{})).LastResult()), &got))
	return l.does(scripted.Tool("update_goal", args{"goal_id": got.Goal["id"], "revision": got.Goal["revision"], "action": "complete"}), thenReceives...)
}

// finishes completes the goal, and ends the turn.
func (l *lead) finishes() {
	l.t.Helper()
	l.completes(`"phase":"complete"`)
	l.says("All done.")
}

func spawn(label string, worker *rig.Actor) scripted.Reply {
	return scripted.Tool("dsh_spawn", args{"task": worker.Brief, "label": label})
}

func together(replies ...scripted.Reply) (step scripted.Reply) {
	for _, reply := range replies {
		step.Calls = append(step.Calls, reply.Calls...)
	}
	return step
}

func offers(t testing.TB, req scripted.Request, tools map[string]bool) {
	t.Helper()
	for tool, want := range tools {
		rig.Equal(t, "offers "+tool, slices.Contains(req.Tools, tool), want)
	}
}
