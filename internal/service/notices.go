package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/engine"
	"troupe/internal/home"
	"troupe/internal/notifier"
	"troupe/internal/run"
	"troupe/internal/store"
)

const (
	// noticeRest is the least time between two looks at the store.
	noticeRest = 200 * time.Millisecond
	// noticeTurn is how long an event holds up the next. Its command goes on.
	noticeTurn = 3 * time.Second
	// recoveryTime is how long after its start a daemon expects the directors of interrupted runs.
	recoveryTime = time.Minute
)

// notices tells the command of the setting `notify` what has happened. It follows the store, so no run waits for it,
// and what a crash kept it from telling is told by the next daemon.
type notices struct {
	engine  *engine.Engine
	home    home.Dir
	started time.Time
	// env is the newest shell's, or another director's until there has been one.
	env atomic.Pointer[dsh.Env]
	// failure is that of the command's last run.
	failure atomic.Pointer[string]
	// seen is the Changed of the last look that is over, and commands counts those that run.
	seen     atomic.Pointer[<-chan struct{}]
	commands atomic.Int64
	running  sync.WaitGroup

	at, saved store.Notified
}

func (n *notices) start() (err error) {
	n.started = time.Now()
	if n.saved, err = n.engine.Store.Notified(); err != nil {
		return err
	}
	if n.at = n.saved; !n.at.On {
		if n.at.Seq, err = n.engine.Store.LastEntry(); err != nil {
			return err
		}
	}
	n.running.Go(func() { n.follow(n.engine.Context()) })
	return nil
}

func (n *notices) attached(caller api.Caller) {
	if env := dsh.Env(caller.Env); caller.Director == "" || run.IsShell(caller.Director) || n.env.Load() == nil {
		n.env.Store(&env)
	}
}

// pending reports whether there may be something left to tell.
func (n *notices) pending() bool {
	seen := n.seen.Load()
	if seen == nil {
		return true
	}
	select {
	case <-*seen:
		return true
	default:
		return n.commands.Load() > 0
	}
}

func (n *notices) follow(ctx context.Context) {
	recovered := time.After(recoveryTime)
	for {
		// The rest comes first, so that the client that started the daemon can bring its environment.
		select {
		case <-time.After(noticeRest):
		case <-ctx.Done():
			return
		}
		changed := n.engine.Changed.Next()
		if err := n.look(ctx); err != nil && ctx.Err() == nil {
			slog.Error("notify", "error", err)
		}
		n.seen.Store(&changed)
		select {
		case <-changed:
		case <-recovered:
		case <-ctx.Done():
		}
	}
}

func (n *notices) look(ctx context.Context) error {
	st := n.engine.Store
	cfg, err := config.Load(string(n.home), "")
	if err != nil {
		return nil //nolint:nilerr // clients report it, and the events wait until it is mended
	}
	// The live runs are read first, so that no run's end is told after the empty queue that it made.
	var live []run.Run
	if cfg.Notify != "" {
		live, err = st.Live()
	}
	last, lastErr := st.LastEntry()
	if err := errors.Join(err, lastErr); err != nil {
		return err
	}
	if cfg.Notify == "" {
		n.at = store.Notified{Seq: last}
		return n.save(store.Notified{})
	}
	n.at.On, n.at.Seq = true, min(n.at.Seq, last) // pruning may have removed the newest entries
	if err := n.tellEndings(ctx, cfg.Notify, last); err != nil {
		return err
	}
	if n.at.Busy && !n.moving(live) {
		n.at.Busy = false
		if err := n.tell(ctx, cfg.Notify, n.idleEvent(last)); err != nil {
			return err
		}
	}
	return n.save(n.at)
}

func (n *notices) tellEndings(ctx context.Context, command string, last int64) error {
	endings, err := n.engine.Store.Endings(n.at.Seq, last)
	if err != nil {
		return err
	}
	for _, ending := range endings {
		r, err := n.engine.Store.Run(ending.Run)
		if err != nil {
			return err
		}
		if r.Asking() || r.State == run.Failed {
			envelope, err := n.engine.Store.Envelope(r.ID)
			if err == nil {
				err = n.tell(ctx, command, eventOf(r, envelope))
			}
			if err != nil {
				return err
			}
		}
		n.at.Seq, n.at.Busy = ending.Seq, n.at.Busy || r.Kind.HasModel() && r.State != run.Killed
		if err := n.save(n.at); err != nil {
			slog.Error("notify", "error", err) // a full disk is when the user most needs to hear
		}
	}
	n.at.Seq = last
	return nil
}

func (n *notices) save(at store.Notified) error {
	if at == n.saved {
		return nil
	}
	err := n.engine.Store.SaveNotified(at)
	if err == nil {
		n.saved = at
	}
	return err
}

func (n *notices) moving(live []run.Run) bool {
	return slices.ContainsFunc(n.engine.Describe(live), func(l api.Listed) bool {
		return l.Moving() || l.State == run.Interrupted && time.Since(n.started) < recoveryTime
	})
}

// tell fails only if the daemon stops first, which leaves the event to the next.
func (n *notices) tell(ctx context.Context, command string, event notifier.Event) error {
	env := dsh.ParseEnv(os.Environ())
	if users := n.env.Load(); users != nil {
		env = *users
	}
	done := make(chan struct{})
	n.commands.Add(1)
	n.running.Go(func() {
		defer close(done)
		defer n.commands.Add(-1)
		var failure *string
		if err := notifier.Run(ctx, command, env, event); err != nil && ctx.Err() == nil {
			slog.Error("notify", "event", event.ID, "error", err)
			failure = new(err.Error())
		}
		n.failure.Store(failure)
	})
	select {
	case <-done:
	case <-time.After(noticeTurn):
	}
	return context.Cause(ctx)
}

func eventOf(r run.Run, envelope run.Envelope) notifier.Event {
	e := notifier.Event{ID: string(r.Receipt()), Kind: notifier.Question, Project: r.Project, RunID: r.ID, Label: r.Label, Director: "model"}
	if run.IsShell(r.Director) {
		e.Director = "shell"
	}
	verb := "asks"
	if envelope.Error != nil {
		e.Kind, e.Code, verb = notifier.Failure, envelope.Error.Code, "failed"
	} else if envelope.Held {
		verb = "is held"
	}
	// The fixed start keeps the text from passing for an option of the command.
	e.Text = fmt.Sprintf("troupe: %s in %s %s: %s", r.Name(), filepath.Base(r.Project), verb, envelope.Body())
	return e
}

func (n *notices) idleEvent(seq int64) notifier.Event {
	active, _ := n.engine.Store.Active() // the event can do without the counts
	counts := map[string]int{}
	for _, r := range active {
		switch {
		case r.Unfinished():
			counts["waiting for you"]++
		case r.Unlanded != "":
			counts["to land"]++
		case r.State == run.Failed:
			counts["failed"]++
		}
	}
	parts := []string{"troupe: nothing is running"}
	for _, what := range []string{"waiting for you", "failed", "to land"} {
		if counts[what] > 0 {
			parts = append(parts, fmt.Sprint(counts[what], " ", what))
		}
	}
	return notifier.Event{ID: fmt.Sprint("idle:", seq), Kind: notifier.Idle, Text: strings.Join(parts, ", ") + "; see `troupe status`"}
}
