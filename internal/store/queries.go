package store

import (
	"time"

	"troupe/internal/run"
)

const selectRuns = `SELECT id, phase, iif(interrupted, 'interrupted', ''), attempt, director, worker, previous, next, session,
	has_session, machine, fingerprint, input, cached, output, estimated, priced, money, created_ms, ended_ms, read, spec,
	coalesce((SELECT branch FROM merges JOIN integrations ON integrations.id = integration WHERE run = runs.id AND state = 'waiting'), ''),
	iif(asking, coalesce((SELECT envelope ->> 'held' FROM texts WHERE run = runs.id), 0), 0)
	FROM runs `

func runFields(r *run.Run) []any {
	return []any{
		&r.ID, &r.Phase, &r.State, &r.Attempt, &r.Director, &r.Worker, &r.Previous, &r.Next, &r.Session,
		&r.HasSession, &r.Machine, &r.Fingerprint, &r.Usage.Input, &r.Usage.Cached, &r.Usage.Output, &r.Usage.Estimated, &r.Usage.Priced, &r.Usage.Money,
		asTime{&r.Created}, asTime{&r.Ended}, &r.Read, asJSON{&r.Spec}, &r.Unlanded, &r.Held,
	}
}

func runsWhere(db *database, clause string, args ...any) ([]run.Run, error) {
	runs, err := all(db, runFields, selectRuns+clause, args...)
	for i := range runs {
		if r := &runs[i]; r.State != run.Interrupted {
			r.State = r.Phase.State()
		}
	}
	return runs, err
}

func runOf(db *database, id string) (run.Run, error) { return first(runsWhere(db, `WHERE id = ?`, id)) }

// Run is the run with this id.
func (s *Store) Run(id string) (run.Run, error) { return runOf(s.readers, id) }

// RunOfRequest is the run that a request made.
func (s *Store) RunOfRequest(request string) (run.Run, error) {
	return first(runsWhere(s.readers, `WHERE request = ?`, request))
}

func newestOfSession(db *database, session string) (run.Run, error) {
	return first(runsWhere(db, `WHERE session = ? ORDER BY seq DESC LIMIT 1`, session))
}

// NewestOfSession is the last run on a session.
func (s *Store) NewestOfSession(session string) (run.Run, error) {
	return newestOfSession(s.readers, session)
}

func newestLead(db *database, project string) (run.Run, error) {
	return first(runsWhere(db, `INDEXED BY runs_of_leads WHERE kind = 'lead' AND project = ? ORDER BY seq DESC LIMIT 1`, project))
}

// NewestLead is the last run of a project's Leads.
func (s *Store) NewestLead(project string) (run.Run, error) { return newestLead(s.readers, project) }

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

// Live is every run that has not ended, oldest first.
func (s *Store) Live() ([]run.Run, error) {
	return runsWhere(s.readers, `INDEXED BY runs_active WHERE active AND live ORDER BY seq`)
}

// LiveID stands for a live run, without the cost of reading its spec.
type LiveID struct {
	ID          string
	Interrupted bool
}

// LiveIDs are those of Live, in any order.
func (s *Store) LiveIDs() ([]LiveID, error) {
	return all(s.readers, func(r *LiveID) []any { return []any{&r.ID, &r.Interrupted} },
		`SELECT id, interrupted FROM runs INDEXED BY runs_active WHERE active AND live`)
}

// LiveOf is a director's share of Live.
func (s *Store) LiveOf(director string) ([]run.Run, error) {
	return runsWhere(s.readers, `INDEXED BY runs_active WHERE active AND live AND director = ? ORDER BY seq`, director)
}

const whereActive = `NOT INDEXED WHERE seq IN (SELECT seq FROM runs INDEXED BY runs_active WHERE active
	UNION SELECT r.seq FROM merges INDEXED BY merges_waiting CROSS JOIN runs r ON r.id = run WHERE state = 'waiting') `

// Active is every run that is live, asking, unread or not yet landed, oldest first.
func (s *Store) Active() ([]run.Run, error) {
	return runsWhere(s.readers, whereActive+`ORDER BY seq`)
}

// ActiveOf is a director's share of Active.
func (s *Store) ActiveOf(director string) ([]run.Run, error) {
	return runsWhere(s.readers, whereActive+`AND director = ? ORDER BY seq`, director)
}

// hasModel is run.Kind's method. Landings and drops are listed only while they are active.
const hasModel = ` kind IN ('worker', 'lead') `

// History is every run of a project, oldest first.
func (s *Store) History(project string) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE project = ? ORDER BY seq`, project)
}

// recent is how many of the newest runs are searched for settled workers.
const recent = 200

// Workers is the newest run of each worker that has an active run or one that ended after since, oldest first.
func (s *Store) Workers(since time.Time) ([]run.Run, error) {
	return runsWhere(s.readers, `WHERE next = '' AND (`+hasModel+`OR active) AND session IN (
		SELECT session FROM runs `+whereActive+`UNION
		SELECT session FROM runs WHERE seq > (SELECT max(seq) FROM runs) - ? AND ended_ms > ?) ORDER BY seq`, recent, since.UnixMilli())
}

// Task is a run's brief.
func (s *Store) Task(id string) (string, error) {
	return first(all(s.readers, column[string], `SELECT task FROM texts WHERE run = ?`, id))
}

func envelopeOf(db *database, id string) (run.Envelope, error) {
	return first(all(db, func(e *run.Envelope) []any { return []any{asJSON{e}} }, `SELECT envelope FROM texts WHERE run = ? AND envelope NOTNULL`, id))
}

// Envelope is the outcome of a run that has ended.
func (s *Store) Envelope(id string) (run.Envelope, error) { return envelopeOf(s.readers, id) }
