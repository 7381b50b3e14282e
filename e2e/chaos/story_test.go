package chaos

import (
	"regexp"
	"slices"
	"strings"

	"troupe/e2e/rig"
	"troupe/internal/run"
)

// collateral are the endings that faults may rightly cause. The director then sets the worker going again.
var collateral = []run.Code{run.OwnerGone, run.NonzeroExit, run.DependencyFailed}

// direct sees the worker through to the end that its role has.
func (w *worker) direct(r *rig.Rig) {
	defer w.done.fire()
	defer w.accepted.fire()
	first := w.episode.workers[0]
	if w.follows {
		<-first.accepted.fired
	}
	id := w.start(r, run.Run{})
	w.accepted.fire()
	for {
		ended := w.attend(r, id)
		w.resting.Store(true)
		w.outcome = r.Outcome(id)
		w.checkOutcome(r)
		failure := w.outcome.Error
		if !ended.Asking() && (failure == nil || !slices.Contains(collateral, failure.Code) && !tooOften.MatchString(failure.Message)) {
			break
		}
		if failure != nil && strings.Contains(failure.Message, "was not read") {
			w.receipt = "NOT delivered"
		} else if failure != nil && strings.Contains(failure.Message, "may not have been read") {
			w.receipt = "unknown"
		}
		if w.follows {
			<-first.done.fired
		}
		w.resting.Store(false)
		id = w.start(r, ended)
	}
	w.checkEnding(r)
	if w.dropped {
		w.drop(r, id)
	}
}

var (
	startedLine = regexp.MustCompile(`(?m)^(?:started|queued|answered \S+ ->) ([0-9a-f-]{36})`)
	// tooOften is an ending that comes of many faults.
	tooOften = regexp.MustCompile(`times as it started|lost its machine \d+ times`)
	// tooSoon is a refusal that comes of a kill just before.
	tooSoon = regexp.MustCompile(`still connected|times as it started|exits as soon as it is used|label_in_use|resume_busy|already answered`)
)

// start spawns, answers or resumes the worker, whichever follows its last run, and returns the new run.
func (w *worker) start(r *rig.Rig, last run.Run) string {
	tool, params := "spawn", args{"task": w.Brief, "label": w.name, "worktree": !w.inPlace}
	switch {
	case last.Asking():
		tool, params = "answer", args{"runId": last.ID, "answer": answer}
	case last.HasSession:
		params = args{"resumeFromRunId": last.ID, "task": "go on with " + w.Brief}
	case w.follows:
		params["after"] = []string{w.episode.workers[0].newest(r).ID}
	}
	for range patience(r, "a run of "+w.name) {
		text, survived := w.director.call(r, tool, params)
		if match := startedLine.FindStringSubmatch(text); match != nil {
			return match[1]
		} else if survived && !tooSoon.MatchString(text) {
			r.T.Fatalf("%s %v: %s", tool, params, text)
		}
		if newest := w.newest(r); newest.ID != last.ID {
			return newest.ID
		}
	}
	return ""
}

func (w *worker) newest(r *rig.Rig) (newest run.Run) {
	for _, listed := range w.episode.runs(r) {
		if listed.Label == w.name {
			newest = listed
		}
	}
	return newest
}

// attend steers or kills the run if the role says so, and returns it once its director has read the outcome.
func (w *worker) attend(r *rig.Rig, id string) run.Run {
	for range patience(r, "the outcome of "+w.name) {
		params := args{"runId": id}
		switch {
		case w.steered && w.receipt == "" && w.begun.soon():
			w.steer(r, id)
		case w.ending == run.KilledByRequest && w.wrote.soon():
			w.director.call(r, "kill", params)
		case w.ending == run.KilledByRequest || w.steered && w.receipt == "":
			params["waitMs"] = 0 // it may have ended before it got that far, or need adopting
		}
		if text, survived := w.director.call(r, "wait", params); !survived || strings.HasPrefix(text, "still running") {
			continue
		}
		newest := w.newest(r)
		promise(r.T, 1, newest.ID == id, "one request made the runs %s and %s", id, newest.ID)
		if newest.State.Ended() && newest.Read {
			return newest
		}
	}
	return run.Run{}
}

func (w *worker) steer(r *rig.Rig, id string) {
	text, survived := w.director.call(r, "send", args{"runId": id, "text": steer})
	if w.receipt = "unknown"; survived {
		w.receipt = text
	}
}

func (w *worker) drop(r *rig.Rig, id string) {
	for range patience(r, "the drop of "+w.name) {
		text, survived := w.director.call(r, "drop", args{"runId": id})
		if strings.Contains(text, "dropped "+id) || strings.Contains(text, "no unlanded work") {
			return
		} else if survived && !excused.MatchString(text) && !tooSoon.MatchString(text) {
			r.T.Fatalf("drop: %s", text)
		}
	}
}

// logIfFailed shows the transcripts of all the worker's runs.
func (w *worker) logIfFailed(r *rig.Rig) {
	if r.T.Failed() {
		w.log(r)
	}
}

func (w *worker) log(r *rig.Rig) {
	for _, listed := range w.episode.runs(r) {
		if listed.Label == w.name {
			r.T.Logf("%s %s:\n%s", w.name, listed.ID, r.Troupe("logs", listed.ID).Stdout)
		}
	}
}
