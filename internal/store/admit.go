package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"strings"

	"troupe/internal/run"
)

// ErrRepeat means that the request has already made a run.
var ErrRepeat = errors.New("the request was already carried out")

// Admission is a run to be accepted.
type Admission struct {
	Run     run.Run
	Request string
	Task    string
	// Answers requires that Run.Previous is still asking.
	Answers bool
	// Plan is what is fixed at the spawn, if anything. It is stored as JSON.
	Plan any
}

// Admit accepts a run, unless its request is a repeat, its session is held or its label is taken.
func (s *Store) Admit(a Admission) error {
	r := a.Run
	plan, err := json.Marshal(a.Plan)
	if err != nil {
		return err
	}
	return s.write(s.synced, func(tx *sql.Tx) error {
		repeats, err := runsWhere(tx, `WHERE request = ?`, a.Request)
		if err != nil {
			return err
		}
		if len(repeats) > 0 {
			return ErrRepeat
		}
		if err := takeSession(tx, a); err != nil {
			return err
		}
		if err := checkLabel(tx, r); err != nil {
			return err
		}
		_, err = tx.Exec(`INSERT INTO runs (id, request, state, label, director, project, dir, worker, previous, session,
			has_session, model_spec, provider, model, effort, timeout_ns, fingerprint, created_ms, worktree, after, chore)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			r.ID, a.Request, r.State, r.Label, r.Director, r.Project, r.Dir, r.Worker, r.Previous, r.Session,
			r.HasSession, r.ModelSpec, r.Model.Provider, r.Model.Name, r.Model.Effort, r.Timeout, r.Fingerprint,
			r.Created.UnixMilli(), r.Worktree, strings.Join(r.After, " "), r.Chore)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT INTO texts (run, task, plan) VALUES (?, ?, ?)`, r.ID, a.Task, string(plan)); err != nil {
			return err
		}
		return appendEntry(tx, run.Entry{RunID: r.ID, Kind: run.EntryBrief, Text: a.Task})
	})
}

// takeSession makes the new run the successor of the session's newest, which closes its question.
func takeSession(tx *sql.Tx, a Admission) error {
	newest, err := first(runsWhere(tx, `WHERE session = ? ORDER BY seq DESC LIMIT 1`, a.Run.Session))
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil:
		return err
	case a.Answers && newest.ID != a.Run.Previous:
		return run.Errorf(run.InvalidRequest,
			"the question of %s was already answered, and the worker went on as %s; steer it with send", a.Run.Previous, newest.ID)
	case a.Answers && !newest.Asking():
		return run.Errorf(run.InvalidRequest, "%s is %s and has no open question; resume it instead", newest.ID, newest.State)
	case !newest.State.Ended() || newest.ID != a.Run.Previous:
		return run.Errorf(run.ResumeBusy,
			"session %s is held by run %s; wait for it, steer it with send, or kill it", newest.Session, newest.ID)
	}
	_, err = tx.Exec(`UPDATE runs SET next = ?, read = read OR asking OR director = ? WHERE id = ?`,
		a.Run.ID, a.Run.Director, newest.ID)
	return err
}

func checkLabel(tx *sql.Tx, r run.Run) error {
	if r.Label == "" {
		return nil
	}
	holders, err := runsWhere(tx,
		`INDEXED BY runs_active WHERE active AND (live OR asking) AND director = ? AND label = ?`, r.Director, r.Label)
	if err != nil || len(holders) == 0 {
		return err
	}
	return run.Errorf(run.LabelInUse, "label %q is held by run %s (%s); wait for it, kill it, or choose another label",
		r.Label, holders[0].ID, holders[0].State)
}
