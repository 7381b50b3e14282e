package store

import (
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"troupe/internal/run"
)

const selectRuns = `SELECT id, state, label, director, project, dir, worker, previous, next, session, has_session,
	model_spec, provider, model, effort, timeout_ns, fingerprint, input, cached, output, created_ms, ended_ms, read,
	worktree, after, chore,
	coalesce((SELECT branch FROM merges JOIN lines ON lines.id = line WHERE run = runs.id AND fate = 'waiting'), '')
	FROM runs `

func scanRun(rows *sql.Rows) (run.Run, error) {
	var r run.Run
	var created, ended int64
	var after string
	err := rows.Scan(&r.ID, &r.State, &r.Label, &r.Director, &r.Project, &r.Dir, &r.Worker, &r.Previous, &r.Next,
		&r.Session, &r.HasSession, &r.ModelSpec, &r.Model.Provider, &r.Model.Name, &r.Model.Effort, &r.Timeout,
		&r.Fingerprint, &r.Usage.Input, &r.Usage.Cached, &r.Usage.Output, &created, &ended, &r.Read,
		&r.Worktree, &after, &r.Chore, &r.Unlanded)
	r.After = strings.Fields(after)
	r.Created = time.UnixMilli(created).UTC()
	if ended != 0 {
		r.Ended = time.UnixMilli(ended).UTC()
	}
	return r, err
}

func runsWhere(db querier, clause string, args ...any) ([]run.Run, error) {
	return all(db, scanRun, selectRuns+clause, args...)
}

// Run is the run with this id.
func (s *Store) Run(id string) (run.Run, error) {
	return first(runsWhere(s.readers, `WHERE id = ?`, id))
}

// RunOfRequest is the run that a request made.
func (s *Store) RunOfRequest(request string) (run.Run, error) {
	return first(runsWhere(s.readers, `WHERE request = ?`, request))
}

// NewestOfSession is the last run on a session.
func (s *Store) NewestOfSession(session string) (run.Run, error) {
	return first(runsWhere(s.readers, `WHERE session = ? ORDER BY seq DESC LIMIT 1`, session))
}

// NewestLabelled is each director's newest run with this label in a project.
func (s *Store) NewestLabelled(project, label string) ([]run.Run, error) {
	// It steps from one director to the next, where GROUP BY would read every run that ever had the label.
	const labelled = ` FROM runs INDEXED BY runs_by_label WHERE project = ?1 AND label = ?2 `
	return runsWhere(s.readers, `WHERE seq IN (WITH RECURSIVE directors(name) AS (
			SELECT min(director)`+labelled+`UNION ALL
			SELECT (SELECT min(director)`+labelled+`AND director > name) FROM directors WHERE name NOTNULL)
		SELECT (SELECT max(seq)`+labelled+`AND director = name) FROM directors) ORDER BY seq`, project, label)
}

// WithPrefix is up to limit of a project's runs whose ids start with prefix.
func (s *Store) WithPrefix(project, prefix string, limit int) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE id >= ?1 AND id < ?1 || '~' AND +project = ?2 LIMIT ?3`, prefix, project, limit)
}

const whereActive = `NOT INDEXED WHERE seq IN (SELECT seq FROM runs INDEXED BY runs_active WHERE active
	UNION SELECT r.seq FROM merges INDEXED BY merges_waiting CROSS JOIN runs r ON r.id = run WHERE fate = 'waiting') `

// Active is every run that is live, asking, unread or not yet landed, oldest first.
func (s *Store) Active() ([]run.Run, error) {
	return runsWhere(s.readers, whereActive+`ORDER BY seq`)
}

// ActiveOf is a director's share of Active.
func (s *Store) ActiveOf(director string) ([]run.Run, error) {
	return runsWhere(s.readers, whereActive+`AND director = ? ORDER BY seq`, director)
}

// History is every run of a project, oldest first, but for the chores that are over.
func (s *Store) History(project string) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE project = ? AND (chore = '' OR active) ORDER BY seq`, project)
}

// Task is a run's brief.
func (s *Store) Task(id string) (string, error) {
	return first(all(s.readers, scanText, `SELECT task FROM texts WHERE run = ?`, id))
}

// Envelope is the outcome of a run that has ended.
func (s *Store) Envelope(id string) (run.Envelope, error) {
	var envelope run.Envelope
	text, err := first(all(s.readers, scanText, `SELECT envelope FROM texts WHERE run = ? AND envelope NOTNULL`, id))
	if err == nil {
		err = json.Unmarshal([]byte(text), &envelope)
	}
	return envelope, err
}
