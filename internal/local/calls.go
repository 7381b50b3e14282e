package local

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"troupe/internal/api"
	"troupe/internal/git"
	"troupe/internal/node"
	"troupe/internal/quarantine"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/undo"
)

// journalsDir, in TROUPE_HOME, has what each git directory held before the tool call that is running there.
const journalsDir = "quarantine"

// sweepLimit is for a sweep, which must also happen when the run or the daemon has been told to stop.
const sweepLimit = time.Minute

// mayWrite is false of the tools that are known to change no file. Some of those wait for long, while the user works.
func mayWrite(tool string) bool {
	return !strings.HasPrefix(tool, "dsh_") && !strings.HasPrefix(tool, "ask_") &&
		!slices.Contains([]string{"read", "read_image", "glob", "grep", "job_list", "job_output", "give_up", "web_search", "web_fetch"}, tool)
}

// callWatch follows the tool calls of a run without a worktree, by which its changes are told from the user's.
// Only begin may be called from a goroutine other than the driver's.
type callWatch struct {
	snapshots func() (snapshots, error)
	report    node.Reporter

	mu    sync.Mutex
	watch *quarantine.Watch
	times *undo.Calls
	// start is the run's first snapshot, once there is one.
	start *undo.State
	// calling is set while a call is running, background while only a process that one has left is, and beat during both.
	calling    bool
	beat       *time.Timer
	background *undo.Calls
}

func (e *Environment) newCallWatch(r run.Run, report node.Reporter) *callWatch {
	return &callWatch{report: report, snapshots: sync.OnceValues(func() (snapshots, error) { return e.snapshots(r) })}
}

func (s snapshots) watch() *quarantine.Watch {
	return &quarantine.Watch{Watcher: &s.env.watcher, Git: s.git, Root: s.root, Journals: s.env.Home.Join(journalsDir), Aside: s.aside()}
}

func (s snapshots) since(start *undo.State) undo.Run {
	return undo.Run{Git: s.git, Dir: s.dir, Root: s.root, Before: start}
}

func (c *callWatch) begin() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.snapshots()
	if err != nil || c.calling {
		return err
	}
	if c.watch == nil {
		c.watch, c.times = s.watch(), s.calls()
	}
	if c.start == nil {
		if c.start, err = s.start(); err != nil {
			return err
		}
	}
	var gitDirs []string
	if c.start != nil {
		ctx, cancel := context.WithTimeout(context.Background(), sweepLimit)
		defer cancel()
		gitDirs = c.start.GitDirs()
		c.noteUnrecorded(c.times.NoteOthers(ctx, s.since(c.start), func(dir string) bool { return dir == string(s.env.Home) || needsNoSnapshot(dir) }))
	}
	defer c.endBackground() // once the call's time has begun
	if c.calling = true; c.beat == nil {
		c.beat = time.AfterFunc(quarantine.BeatEvery, c.keepGoing)
	}
	return errors.Join(c.watch.Begin(gitDirs), c.times.Begin(quarantine.AfterBeat))
}

// keepGoing lets the next daemon know, if this one is killed, until when the call was running.
func (c *callWatch) keepGoing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.beat != nil {
		c.watch.Beat()
		if c.calling {
			_ = c.times.Last(quarantine.AfterBeat) // the call's end reports it
		}
		c.beat.Reset(quarantine.BeatEvery)
	}
}

// pause is for when no tool call is running. A process that one has left may run for hours, so what changes then may well be the user's.
func (c *callWatch) pause(s *session) {
	c.mu.Lock()
	running := c.beat != nil
	c.mu.Unlock()
	if running && !s.closed.Load() { // otherwise end follows
		c.finish(!s.isIdle())
	}
}

func (s *session) isIdle() bool {
	ctx, cancel := context.WithTimeout(context.Background(), closingJobsLimit)
	defer cancel()
	jobs, err := s.Session.Jobs(ctx)
	return err == nil && len(jobs) == 0 && (s.leash.Idle() || len(s.leash.Strays()) == 0)
}

// end is for once the run's processes are gone.
func (c *callWatch) end() { c.finish(false) }

// untilEnded is how long a background process is taken to run, if its end is never recorded.
const untilEnded = 24 * time.Hour

// finish ends the call, if one is running. Git's directories stay watched while a process is left:
// a hook of the user's that is set aside can be put back, and one of the worker's that has run cannot.
func (c *callWatch) finish(leavesProcess bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !leavesProcess {
		c.endBackground()
	} else if c.background == nil && c.calling {
		c.background = c.times.Background()
		c.noteUnrecorded(c.background.Begin(untilEnded))
	}
	if c.beat == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), sweepLimit)
	defer cancel()
	if leavesProcess {
		noteUnswept(c.report, c.watch.Sweep(ctx))
	} else {
		c.beat.Stop()
		c.beat = nil
		noteUnswept(c.report, c.watch.End(ctx))
	}
	if !c.calling {
		return
	}
	c.calling = false
	if s, err := c.snapshots(); err == nil && c.start != nil {
		c.noteUnrecorded(c.times.NoteEnd(ctx, s.since(c.start)))
	}
	c.noteUnrecorded(c.times.Last(0)) // after the sweep, whose writes are not the user's
}

func (c *callWatch) endBackground() {
	if c.background != nil {
		c.noteUnrecorded(c.background.Last(0))
		c.background = nil
	}
}

func (c *callWatch) noteUnrecorded(err error) {
	if err != nil {
		c.report.Note("`troupe undo` may not tell all of the run's changes from yours: " + err.Error())
	}
}

// noteUnsure names what changed while only a background process was running.
func noteUnsure(report node.Reporter, names []string) {
	if names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.Contains(name, ".git/") }); len(names) > 0 {
		report.Note("changed while only a background process of the worker's was running, by it or by you: " + render.List(names) + "; an undo spares that")
	}
}

// sweepNew is for the repositories that have appeared during the run. It reports whether it changed any.
func (c *callWatch) sweepNew(ctx context.Context, gitDirs []string, spans undo.Spans) bool {
	s, err := c.snapshots()
	if err != nil || len(gitDirs) == 0 || len(spans) == 0 {
		return false
	}
	if c.watch == nil {
		c.watch, c.times = s.watch(), s.calls()
	}
	err = c.times.Begin(0)
	found, sweepErr := c.watch.SweepNew(ctx, gitDirs, spans.Has)
	noteUnswept(c.report, errors.Join(err, sweepErr, c.times.Last(0)))
	return found
}

func noteUnswept(report node.Reporter, err error) {
	if err != nil {
		report.Note("your git may run what the worker left in .git, since that could not be set aside (" +
			strings.Join(strings.Fields(err.Error()), " ") + "); look at it before you use git there")
	}
}

// Recover sets aside what the tool calls of a killed daemon left in the user's git directories.
func (m *Machine) Recover() {
	ctx, cancel := context.WithTimeout(m.Context, sweepLimit)
	defer cancel()
	err := quarantine.Recover(ctx, m.Home.Join(journalsDir), func() (git.Git, error) {
		e, _ := m.Environment(api.Caller{}, "") // git needs no settings
		return e.git()
	})
	if err != nil {
		slog.Error("set aside what an interrupted worker left in .git", "error", err)
	}
}
