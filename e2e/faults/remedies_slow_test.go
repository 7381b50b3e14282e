//go:build slow

package faults

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// withPlugin has DSH run JavaScript at each tool call that has the word "poison", until the returned function is called.
func withPlugin(r *rig.Rig, code string) (cure func()) {
	armed := r.Write(r.Home+"/armed", "")
	plugin := r.Write(r.State("poison.mjs"), fmt.Sprintf(`import { existsSync } from 'node:fs'
		export const inject = ['agents']
		export const apply = (ctx) => { ctx.on('session/event', (session, e) => {
		if (e.type === 'tool/call' && e.data.arguments.includes('poison') && existsSync(%q)) { %s } }) }`, armed, code))
	r.Write(r.State("dsh/cordis.patch.yml"), "- insert: [{id: poison, name: "+plugin+"}]\n")
	return func() { rig.Must(r.T, os.Remove(armed)) }
}

// poisoned writes a file, and then makes the call that withPlugin looks for until that has worked.
func poisoned(r *rig.Rig) *rig.Actor {
	return r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
		switch {
		case request.Step() == 0:
			return scripted.Bash("echo >before")
		case request.Has("survived"):
			return scripted.Say("Done.")
		}
		return scripted.Bash("echo >after; echo survived # poison")
	})
}

func TestRemedyOfAHostThatKeptDying(t *testing.T) {
	r := rig.Own(t)
	cure := withPlugin(r, "process.abort()")
	r.Troupe("run", "--worktree", "--label", "w", poisoned(r).Brief).Exits(1).Prints("error [nonzero_exit]", "retry it")
	r.Troupe("logs", "w").Exits(0).Prints("echo >before", "the DSH process was lost")
	cure()
	r.Troupe("retry", "w").Exits(0)
	r.Troupe("wait", "w").Exits(0).Prints("changed: after, before\n", "merged: ")
}

func TestRemedyOfATurnThatDSHEnded(t *testing.T) {
	r := rig.Own(t)
	cure := withPlugin(r, "queueMicrotask(() => ctx.agents.get(session.id).cancel({ kind: 'user' }))")
	r.Troupe("run", "--worktree", "--label", "w", poisoned(r).Brief).Exits(1).Prints("error [malformed_output]", "resume the run")
	cure()
	r.Troupe("run", "--resume", "w", "go on").Exits(0).Prints("changed: after, before\n", "merged: ")
}

func TestRemedyOfALoopAndADeadline(t *testing.T) {
	r := rig.Own(t)
	looper := func() string {
		return r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
			if request.Has("a hint") || request.Model == "wiser" {
				return scripted.Say("Done.")
			}
			return scripted.Bash("echo >a; ls missing")
		}).Brief
	}
	for _, remedy := range [][]string{{"a hint"}, {"--model", "deepseek-official/wiser", "go on"}} {
		r := r.Project()
		r.Troupe("run", "--worktree", "--label", "w", looper()).Exits(1).Prints("error [stuck]", "with a hint or with another model")
		r.Troupe(append([]string{"run", "--resume", "w"}, remedy...)...).Exits(0).Prints("changed: a\n", "merged: ")
	}

	r.Configure("deadline: 5s\n")
	var raised atomic.Bool
	w := r.Scripted(func(ctx context.Context, _ scripted.Request) scripted.Reply {
		if !raised.Load() {
			<-ctx.Done()
		}
		return scripted.Say("In time.")
	})
	r.Troupe("run", "--label", "w", w.Brief).Exits(1).Prints("error [deadline_exceeded]", "retry or resume it", "`deadline`")
	r.Troupe("run", "--resume", "w", "go on").Exits(1).Prints("deadline of 5s")
	r.Configure("deadline: 1h\n")
	raised.Store(true)
	r.Troupe("retry", "w").Exits(0)
	r.Troupe("wait", "w").Exits(0).Prints("In time.")
}

func TestRemedyOfABusySession(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor()
	r.Spawn("--label", "w", w.Brief)
	turn := w.Next()
	r.Troupe("spawn", "--resume", "w", "More.").Exits(1).Warns("[resume_busy]", "wait for it, steer it with send, or kill it")
	r.Troupe("send", "w", "More.").Exits(0)
	turn.Reply(scripted.Say("Done."))
	rig.Contains(t, w.Next().Since(), "More.")
	r.Troupe("kill", "w").Exits(0)
	r.Spawn("--resume", "w", "Again.")
	w.Next().Reply(scripted.Say("Done again."))
	r.Troupe("wait", "w").Exits(0).Prints("Done again.")
}

func TestRemedyOfAStoreThatCouldNotBeWritten(t *testing.T) {
	r := rig.Own(t)
	w := r.Actor(scripted.Bash("echo >a"))
	r.Spawn("--worktree", "--label", "w", w.Brief)
	turn := w.Next()
	tamper(r, `CREATE TRIGGER refuse BEFORE INSERT ON entries WHEN NEW.text LIKE '%precious%' BEGIN SELECT raise(ABORT, 'no room'); END`)
	turn.Reply(scripted.Bash("echo precious >b"))
	r.Troupe("wait", "w").Exits(1).Prints("error [internal]", "no room").Warns("troupe retry")
	tamper(r, `DROP TRIGGER refuse`)
	r.Troupe("retry", "w").Exits(0)
	for turn = w.Next(); !turn.Has("try again"); {
		turn = w.Next()
	}
	turn.Reply(scripted.Say("Done."))
	r.Troupe("wait", "w").Exits(0).Prints("changed: a", "merged: ")
}
