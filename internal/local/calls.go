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
	// beat is set while a call is running, or a process that one has left.
	beat *time.Timer
}

func (e *Environment) newCallWatch(r run.Run, report node.Reporter) *callWatch {
	return &callWatch{report: report, snapshots: sync.OnceValues(func() (snapshots, error) { return e.snapshots(r) })}
}

func (s snapshots) watch() *quarantine.Watch {
	return &quarantine.Watch{Watcher: &s.env.watcher, Git: s.git, Root: s.root, Journals: s.env.Home.Join(journalsDir), Aside: s.aside()}
}

func (c *callWatch) begin() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.snapshots()
	if err != nil || c.beat != nil {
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
		gitDirs, err = c.start.GitDirs(), c.times.NoteSettings(c.start)
	}
	c.beat = time.AfterFunc(quarantine.BeatEvery, c.keepGoing)
	return errors.Join(err, c.watch.Begin(gitDirs), c.times.Begin(quarantine.AfterBeat))
}

// keepGoing lets the next daemon know, if this one is killed, until when the call was running.
func (c *callWatch) keepGoing() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.beat != nil {
		c.watch.Beat()
		_ = c.times.Last(quarantine.AfterBeat) // the call's end reports it
		c.beat.Reset(quarantine.BeatEvery)
	}
}

// pause is for when no tool call is running. While a process of the session's still is, the call counts as going on.
func (c *callWatch) pause(s *session) {
	c.mu.Lock()
	running := c.beat != nil
	c.mu.Unlock()
	if running {
		c.sweep(!s.closed.Load() && s.isIdle())
	}
}

func (s *session) isIdle() bool {
	ctx, cancel := context.WithTimeout(context.Background(), closingJobsLimit)
	defer cancel()
	jobs, err := s.Session.Jobs(ctx)
	return err == nil && len(jobs) == 0 && (s.leash.Idle() || len(s.leash.Strays()) == 0)
}

// end is for once the run's processes are gone.
func (c *callWatch) end() { c.sweep(true) }

func (c *callWatch) sweep(ended bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.beat == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), sweepLimit)
	defer cancel()
	if !ended {
		c.noteFailure(c.watch.Sweep(ctx))
		return
	}
	c.beat.Stop()
	c.beat = nil
	c.noteFailure(c.watch.End(ctx))
	if err := c.times.Last(0); err != nil { // after the sweep, whose writes are not the user's
		c.report.Note("`troupe undo` may take some of the run's changes for yours, and spare them: " + err.Error())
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
	c.noteFailure(errors.Join(err, sweepErr, c.times.Last(0)))
	return found
}

func (c *callWatch) noteFailure(err error) {
	if err != nil {
		c.report.Note("your git may run what the worker left in .git, since that could not be set aside (" +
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
