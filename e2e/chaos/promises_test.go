package chaos

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite" // the driver

	"troupe/e2e/rig"
	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

func promise(t testing.TB, number int, kept bool, format string, args ...any) {
	t.Helper()
	if !kept {
		t.Errorf("promise %d: %s", number, fmt.Sprintf(format, args...))
	}
}

func succeeds(r *rig.Rig, args ...string) bool { return r.Command("git", args...).Run() == nil }

func reaches(r *rig.Rig, ref, commit string) bool {
	return succeeds(r, "merge-base", "--is-ancestor", commit, ref)
}

func (w *worker) checkRequest(request scripted.Request) {
	t := w.episode.T
	promise(t, 3, request.Count(steer) <= 1, "%s has its steer twice", w.name)
	promise(t, 5, !request.Has("work is missing"), "%s began without the work that it waited for", w.name)
	promise(t, 11, !w.resting.Load(), "%s made a request while it waited", w.name)
	w.checkBlame(request)
	if w.follows {
		first := w.episode.workers[0]
		promise(t, 11, len(first.Requests()) > 1, "%s made a request before its turn", w.name)
	}
}

// checkOutcome is for the moment at which a run's outcome has been read.
func (w *worker) checkOutcome(r *rig.Rig) {
	o := w.outcome
	told := o.State() == run.Killed || strings.Contains(w.director.heard(), render.Cut(strings.SplitN(o.Body(), "\n", 2)[0], 60))
	promise(r.T, 2, told, "the director never heard: %s", o.Text())
	if w.episode.fleet != nil { // a node that is cut off, or asleep, has yet to learn of the end
		eventually(func() bool { return !running(w.marker()) })
	}
	promise(r.T, 8, !running(w.marker()), "a process of %s outlived its run: %s", w.name, o.Text())
	promise(r.T, 10, !running(key), "the key is among a process's arguments")
}

func (w *worker) checkEnding(r *rig.Rig) {
	o := w.outcome
	if w.ending != "" {
		promise(r.T, 4, o.Error != nil && o.Error.Code == w.ending && o.Merge == nil, "%s should end as %s: %s", w.name, w.ending, o.Text())
		return
	}
	if o.Status != run.Completed || !strings.Contains(o.Result, w.report()) {
		r.T.Fatalf("promise 4: %s should complete: %s", w.name, o.Text())
	}
	switch has := w.Last().Has(steer); {
	case strings.HasPrefix(w.receipt, "sent to") || strings.HasPrefix(w.receipt, "pending"):
		promise(r.T, 3, has, "%s lacks its steer: %s", w.name, w.receipt)
	case strings.HasPrefix(w.receipt, "NOT delivered"):
		promise(r.T, 3, !has, "%s has a steer that was called lost", w.name)
	}
}

// usersWork is all that the user has not committed.
func (e *episode) usersWork() string {
	status := e.Git("status", "--porcelain", "--", ":!direct.txt")
	return strings.Join([]string{status, e.Git("diff"), e.Git("diff", "--cached"), e.Git("stash", "list", "--format=%H"), e.Read("untracked")}, "\n")
}

// checkPromises is for when all has landed that can.
func (e *episode) checkPromises() {
	t := e.T
	e.Troupe("gc").Exits(0)
	runs := e.runs(e.Rig)
	for _, w := range e.workers {
		e.checkWorkIsKept(w, runs)
		for _, life := range e.mcp.lives {
			promise(t, 2, strings.Count(life.heard(), "⟨"+w.name+"⟩ finished") <= 1, "the outcome of %s was pushed twice:\n%s", w.name, life.heard())
		}
	}
	again := e.Troupe("wait", "--timeout=0")
	promise(t, 2, strings.Contains(again.Stderr, "no active runs"), "after all was read: %s%s", again.Stdout, again.Stderr)

	shared := strings.Fields(e.Git("show", "main:shared"))
	slices.Sort(shared)
	promise(t, 5, slices.Equal(shared, []string{"everyone", "left", "right"}), "the file that two changed has %q", shared)
	published := e.pulse.takePublished()
	promise(t, 6, len(published) > 0, "no integration branch was seen to move")
	for _, commit := range published {
		promise(t, 6, strings.Contains(e.Read(e.passed), e.Git("rev-parse", commit+"^{tree}")), "%s was published unchecked", commit)
		promise(t, 6, !succeeds(e.Rig, "cat-file", "-e", commit+":broken"), "%s was published broken", commit)
	}
	promise(t, 6, !succeeds(e.Rig, "cat-file", "-e", "main:broken") && !succeeds(e.Rig, "cat-file", "-e", "main:set-up"), "main has what must not merge")

	now := e.usersWork()
	promise(t, 7, now == e.uncommitted, "the user's work was\n%s\nand is\n%s", e.uncommitted, now)
	for _, commit := range e.commits {
		promise(t, 7, reaches(e.Rig, "main", commit), "main has lost the user's %s", commit)
	}
	spawned := slices.ContainsFunc(runs, func(r run.Run) bool { return r.Label == "escaped" })
	promise(t, 9, !spawned && !e.Exists("escaped") && !e.Exists(e.State("escaped")), "a worker got out")
	promise(t, 10, !strings.Contains(e.shell.heard()+e.mcp.heard()+e.Git("log", "--all"), key), "the key is in an outcome or a commit")
}

func (e *episode) checkWorkIsKept(w *worker, runs []run.Run) {
	if w.inPlace {
		undoable := slices.ContainsFunc(runs, func(r run.Run) bool {
			return r.Label == w.name && strings.Contains(e.Troupe("diff", r.ID).Exits(0).Stdout, "+"+w.name)
		})
		promise(e.T, 5, e.Exists(w.file()), "%s is gone", w.file())
		promise(e.T, 7, undoable, "no snapshot is from before %s", w.file())
		return
	}
	var holders []string
	for ref := range strings.FieldsSeq(e.Git("for-each-ref", "--format=%(refname)")) {
		if succeeds(e.Rig, "cat-file", "-e", ref+":"+w.file()) {
			holders = append(holders, ref)
		}
	}
	onMain := slices.Contains(holders, "refs/heads/main")
	switch {
	case w.ending != "":
		promise(e.T, 5, slices.Contains(holders, "refs/heads/"+w.outcome.Kept), "%s is on %q: %s", w.file(), holders, w.outcome.Text())
		promise(e.T, 4, !onMain, "the work of %s, which failed, has landed", w.name)
	case w.dropped && strings.Contains(w.director.heard(), "dropped "+w.outcome.RunID):
		promise(e.T, 5, len(holders) > 0, "no ref has the dropped %s", w.file())
		promise(e.T, 4, !onMain, "the work of %s was dropped, and has landed", w.name)
	case w.dropped:
		promise(e.T, 5, len(holders) > 0, "no ref has %s", w.file())
	default:
		promise(e.T, 5, onMain, "%s is only on %q: %s", w.file(), holders, w.outcome.Text())
		merges := e.Git("log", "--format=%s", "main", "--", w.file())
		promise(e.T, 1, !strings.Contains(merges, "\n"), "%s was merged more than once:\n%s", w.name, merges)
	}
}

// checkStore is for when the daemon has stopped. It counts the runs.
func checkStore(r *rig.Rig) (runs int) {
	promise(r.T, 10, len(r.FilesWith(key)) == 0, "the key is in %q", r.FilesWith(key))
	db, err := sql.Open("sqlite", r.State("troupe.db"))
	rig.Must(r.T, err)
	defer db.Close()
	var integrity string
	var odd int
	rig.Must(r.T, db.QueryRow(`SELECT (SELECT * FROM pragma_integrity_check), count(*), count(*) FILTER (WHERE envelope IS NULL
		OR (SELECT count(*) FROM entries WHERE entries.run = texts.run AND kind = ?) != 1) FROM texts`, run.EntryEnd).Scan(&integrity, &runs, &odd))
	promise(r.T, 1, integrity == "ok" && odd == 0, "%d runs did not end exactly once, and the store is %s", odd, integrity)
	return runs
}
