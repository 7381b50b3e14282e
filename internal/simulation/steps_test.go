package simulation

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"troupe/internal/api"
	"troupe/internal/directors"
	"troupe/internal/dsh"
	"troupe/internal/engine"
	"troupe/internal/run"
)

func pick[T any](w *world, from ...T) T { return from[w.random.IntN(len(from))] }

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// say names the step, for the report of a failure, and returns an id for it.
func (w *world) say(format string, args ...any) string {
	w.steps = append(w.steps, fmt.Sprintf(format, args...))
	return fmt.Sprint("step-", len(w.steps))
}

// step takes one random step. Most are a model's, so that runs get somewhere.
func (w *world) step() {
	switch n := w.random.IntN(20); {
	case len(w.runs) == 0 || n < 3 && len(w.runs) < 5:
		w.spawn()
	case n < 13 && w.advance(false):
	case n < 17:
		w.direct()
	case len(w.spares) > 0 && w.oneIn(3):
		w.disturbSpare()
	default:
		w.disturb()
	}
}

func (w *world) spawn() {
	by, req := pick(w, shell, shell, "model:a", "model:a", "model:b"), api.SpawnRequest{Task: "work with " + key}
	req.Label = pick(w, "", "", "same")
	if w.oneIn(5) {
		req.Worktree = new(false)
	} else {
		req.Check = pick(w, "", "its own check")
		w.pickLineup(&req.Options)
		if len(w.spares) > 0 && w.oneIn(5) {
			req.On = pick(w, run.Here, w.spares[0].name)
		}
	}
	switch {
	case w.oneIn(40):
		req.Task = poison
	case w.oneIn(15):
		id := w.say("the user starts a Lead")
		w.request(shell, func(ctx context.Context, cl *directors.Client) error {
			_, err := w.currentEngine().Spawn(ctx, engine.Spawn{SpawnRequest: api.SpawnRequest{RequestID: id, Task: id}, Origin: cl.Origin, Kind: run.KindLead})
			return err
		})
		return
	case len(w.runs) > 0 && w.oneIn(3):
		req.After = []string{pick(w, w.runs...).ID}
	}
	w.admit(by, req)
}

func (w *world) currentEngine() *engine.Engine {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.daemon.engine
}

func describe(req api.SpawnRequest) string {
	text, _ := json.Marshal(req)
	return string(text)
}

// numbers pairs each run's id with its name in the report of a failure.
func (w *world) numbers() (pairs []string) {
	for i, r := range w.runs {
		pairs = append(pairs, r.ID, fmt.Sprint("run ", i))
	}
	return pairs
}

func (w *world) admit(by string, req api.SpawnRequest) {
	req.RequestID = w.say("%s spawns %s", by, describe(req))
	w.request(by, func(ctx context.Context, cl *directors.Client) error {
		started, err := cl.Spawn(ctx, req)
		w.mu.Lock()
		defer w.mu.Unlock()
		if err == nil {
			w.accepted[req.RequestID] = started.ID
		}
		return err
	})
}

// advance lets a check end or a model act, and reports whether any could. A diligent model only finishes its work.
func (w *world) advance(diligent bool) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	active := slices.DeleteFunc(slices.Clone(w.open), func(s *session) bool { return !s.running && len(s.pending) == 0 })
	if ahead := w.checkingSpares(); len(ahead) > 0 && (len(active) == 0 && !w.daemon.checking.Load() || w.oneIn(3)) {
		w.endCheckAhead(pick(w, ahead...))
		return true
	} else if w.daemon.checking.Load() && (len(active) == 0 || w.oneIn(3)) {
		w.flakes = !diligent && w.oneIn(8)
		w.say("a check ends (flake: %v)", w.flakes)
		w.daemon.checkEnds <- struct{}{}
		return true
	} else if len(active) == 0 {
		return false
	}
	// Sessions open in any order, and runs are admitted in one.
	slices.SortFunc(active, func(a, b *session) int { return w.index(a.run.ID) - w.index(b.run.ID) })
	s := pick(w, active...)
	if !s.running || diligent || w.oneIn(2) { // otherwise the turn's end crosses a steer
		s.read()
	}
	if s.spec.Role == run.RoleReview {
		w.review(s, diligent)
		return true
	}
	act := "finishes"
	if !diligent {
		act = pick(w, "finishes", "finishes", "finishes", "finishes", "finishes", "goes on", "goes on", "asks", "gives up", "fails", "loses its host")
	}
	written, sent, hadWritten := files{}, maps.Clone(w.worktrees[s.run.Worker]), w.wrote[s.run.ID]
	if w.worktrees[s.run.Worker] != nil && act != "loses its host" {
		written = w.write(s, diligent)
	}
	w.say("run %d writes %v and %s", w.index(s.run.ID), written, act)
	switch act {
	case "finishes":
		s.endTurn("completed", dsh.Event{Kind: dsh.EventText, Text: "done with " + key})
	case "asks":
		s.endTurn("completed", dsh.Event{Kind: dsh.EventTool, Text: `{"question":"which?"}`})
	case "gives up":
		s.spend()
		s.endTurn("completed", dsh.Event{Kind: dsh.EventTool, Tool: "give_up", Text: `{"reason":"` + key + `"}`})
	case "fails":
		s.endTurn(pick(w, "error", "max-tokens", "blocked"), dsh.Event{Kind: dsh.EventText, Text: "half"})
	case "loses its host":
		s.leave()
		s.post(dsh.Event{Kind: dsh.EventLost, Err: dsh.ErrHostLost})
	default:
		s.spend()
	}
	if s.machine != "" && !diligent && w.oneIn(6) {
		w.loseWithEdits(s, sent, hadWritten)
	}
	return true
}

// direct has a director act on a run, which is mostly its own.
func (w *world) direct() {
	r := pick(w, w.runs...)
	by, number := r.Director, w.index(r.ID)
	if w.oneIn(4) {
		by = pick(w, everyone...)
	}
	switch act := pick(w, "steers", "steers", "resumes", "kills", "lands", "lands only", "drops", "reads"); {
	case r.Asking() && r.Merge != nil && act != "kills" && w.oneIn(3):
		w.accept(by, r)
	case r.Asking() && act != "kills":
		w.admit(by, api.SpawnRequest{Answers: r.ID, Task: "the first"})
	case act == "resumes":
		w.admit(by, api.SpawnRequest{Resume: r.ID, Task: "go on", Options: run.Options{Label: pick(w, "", "same")}})
	case act == "steers":
		id := w.say("%s steers run %d", by, number)
		w.request(by, func(ctx context.Context, cl *directors.Client) error {
			sent, err := cl.Send(ctx, api.SendRequest{RequestID: id, Run: r.ID, Text: id})
			w.mu.Lock()
			defer w.mu.Unlock()
			if err == nil {
				w.noteSteer(id, r, sent.Delivery)
			}
			return err
		})
	case act == "reads":
		w.say("%s reads its outcomes", by)
		w.readOutcomes(by)
	default:
		id := w.say("%s %s run %d", by, act, number)
		w.request(by, func(ctx context.Context, cl *directors.Client) (err error) {
			switch act {
			case "kills":
				w.mu.Lock()
				w.killed[r.ID] = true
				w.mu.Unlock()
				_, err = cl.Kill(ctx, api.KillRequest{Run: r.ID})
			case "lands":
				_, err = cl.Land(ctx, api.LandRequest{RequestID: id})
			case "lands only":
				_, err = cl.Land(ctx, api.LandRequest{RequestID: id, Run: r.ID, Only: true})
			default:
				_, err = cl.Drop(ctx, api.DropRequest{RequestID: id, Run: r.ID})
			}
			return err
		})
	}
}

func (w *world) isHeld(r run.Run) bool {
	if !r.Asking() {
		return false
	}
	asked, err := w.store.Envelope(r.ID)
	return err == nil && asked.Held
}

// accept is refused unless the question is of held work.
func (w *world) accept(by string, r run.Run) {
	if w.isHeld(r) {
		w.mu.Lock()
		w.count("accept")
		w.mu.Unlock()
	}
	w.admit(by, api.SpawnRequest{Answers: r.ID, Accept: true})
}

// disturb is what happens to troupe from outside.
func (w *world) disturb() {
	switch name := pick(w, "model:a", "model:a", "model:b"); pick(w, "crash", "crash soon", "crash soon", "stop", "time", "time", "director", "director", "commit") {
	case "crash":
		w.say("the daemon crashes")
		w.restart(true)
	case "crash soon":
		w.crashIn = 1 + w.random.IntN(20)
		w.say("the daemon will crash in %d operations", w.crashIn)
	case "stop":
		w.say("the daemon is stopped")
		w.restart(false)
	case "time":
		passing := time.Duration(1+w.random.IntN(3)) * time.Second
		w.say("%s pass", passing)
		time.Sleep(passing) // on the fake clock
	case "director":
		w.toggle(name)
	default:
		changed := maps.Clone(w.files(w.usersHead))
		if changed[pick(w, "a", "user")] = pick(w, "mine", "clash"); changed.passes() {
			w.say("the user commits %v", changed)
			w.usersHead = w.commit(changed, w.usersHead)
			w.refs[mainRef] = w.usersHead
		}
	}
}

// toggle has a director leave, or return.
func (w *world) toggle(name string) {
	if _, away := w.awaySince[name]; away {
		w.say("%s returns", name)
		delete(w.awaySince, name)
		w.connect(name)
		return
	}
	w.say("%s leaves", name)
	client := w.daemon.clients[name]
	w.awaySince[name] = time.Now()
	delete(w.daemon.clients, name)
	client.Detach()
}
