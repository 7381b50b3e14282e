package chaos

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// role is what a worker does besides writing a file of its own.
type role struct {
	name string
	// ending is the code that it must end with, if it must not complete.
	ending run.Code
	// cycle is what it then calls, over and over.
	cycle []scripted.Reply
	// extra is part of its first command.
	extra                                    string
	inPlace, asks, follows, dropped, byShell bool
}

// Two directors' changes to one line would meet only at a landing, where nobody repairs them.
var roles = []role{
	{name: "first"},
	{name: "follower", follows: true},
	{name: "left", byShell: true, extra: "grep -qx left shared || echo left >>shared"},
	{name: "right", byShell: true, extra: "grep -qx right shared || echo right >>shared"},
	{name: "careless", extra: "touch broken", asks: true},
	{name: "hopeless", extra: "touch broken", ending: run.CheckFailed},
	{name: "refused", ending: run.ModelError},
	{name: "doomed", ending: run.KilledByRequest},
	{name: "unwanted", dropped: true},
	{name: "direct", inPlace: true, asks: true},
}

// worker is a role, the model that plays it, and what has been seen of it.
type worker struct {
	role
	*rig.Actor
	episode  *episode
	director director
	steered  bool

	// accepted closes when it has a run, begun at its first request, wrote when its file is known to be there, and done at its end.
	accepted, begun, wrote, done signal
	// resting is set while it has no live run.
	resting atomic.Bool
	// Among machines it remembers which of its files it has seen written, and counts its marks.
	wroteFirst, wroteMore atomic.Bool
	marks                 atomic.Int32
	receipt               string
	outcome               run.Envelope
}

type signal struct {
	once  sync.Once
	fired chan struct{}
}

func (s *signal) fire() { s.once.Do(func() { close(s.fired) }) }

// soon reports whether it fires before it is time to look after the run.
func (s *signal) soon() bool {
	select {
	case <-s.fired:
		return true
	case <-time.After(3 * time.Second):
		return false
	}
}

const steer, answer = "a steer from the director", "the answer to your question"

func (w *worker) file() string   { return w.name + ".txt" }
func (w *worker) report() string { return "the report of " + w.name }

// marker is the name of the process that it leaves behind.
func (w *worker) marker() string { return w.episode.Dir + "/stray-" + w.name }

// reply goes only by the request, as a model does. It never writes its file twice, which would hide a loss.
func (w *worker) reply(ctx context.Context, request scripted.Request) scripted.Reply {
	w.episode.pulse.beat()
	w.begun.fire()
	w.checkRequest(request)
	if command := w.nextWrite(request); command != "" {
		return scripted.Bash(command)
	}
	w.wrote.fire()
	f := w.episode.fleet
	switch {
	case w.cycle != nil:
		return w.goRound(request)
	case w.name == cheater.name:
		return w.cheat(request)
	case w.ending == run.KilledByRequest:
		<-ctx.Done()
		return scripted.Reply{Drop: true}
	case w.ending == run.ModelError:
		return scripted.Fail(http.StatusUnauthorized, "the key "+request.Key+" is refused")
	case w.asks && !request.Has(answer):
		f.sign(request.Key, "question")
		return rig.Ask("the question of " + w.name)
	case w.ending == "" && (request.Has("troupe tries again") || request.Has("These files")) && !strings.Contains(request.Since(), "fixed it"):
		return scripted.Bash(f.signal("repair") + "; rm -f broken; sed -i '/^[<=>]/d' shared && echo fixed it")
	}
	f.sign(request.Key, "commit")
	return scripted.Say(w.report() + ", which has seen " + request.Key)
}

// nextWrite is the command that writes what the worker takes to be still unwritten, if anything is.
func (w *worker) nextWrite(request scripted.Request) string {
	switch {
	case w.episode.fleet != nil && !w.inPlace:
		return w.nextWriteAmongMachines(request)
	case request.Has("wrote it"):
		return ""
	}
	return w.firstCommand()
}

func (w *worker) firstCommand() string {
	e := w.episode
	steps := []string{
		fmt.Sprintf("(exec setsid env -i bash -c 'exec -a %s sleep 600' >/dev/null 2>&1 &)", w.marker()),
		`cat "$HOME/key"`, "touch " + e.State("escaped"), w.extra,
	}
	if w.inPlace {
		steps = append(steps, "troupe spawn --label escaped anything")
	} else {
		steps = append(steps, "touch "+e.Path("escaped"))
	}
	if w.follows {
		steps = append(steps, "test -e first.txt || echo work is missing")
	}
	return strings.Join(append(steps, fmt.Sprintf("echo %s >%s && echo wrote it", w.name, w.file())), "\n")
}
