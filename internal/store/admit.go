package store

import (
	"cmp"
	"errors"
	"time"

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
}

// Refusal is why one of several runs cannot be admitted.
type Refusal struct {
	Index int
	Err   error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Admit accepts a run in the phase that event leads to, unless its request is a repeat, or its session or label is taken.
func (s *Store) Admit(a Admission, event run.Event) (run.Run, error) {
	return first(s.AdmitAll([]Admission{a}, []run.Event{event}))
}

// AdmitAll is Admit for several runs, each with its event. It is one transaction, so a refusal changes nothing.
func (s *Store) AdmitAll(admissions []Admission, events []run.Event) ([]run.Run, error) {
	runs := make([]run.Run, len(admissions))
	err := s.write(s.synced, func(tx *database) error { return admitAll(tx, admissions, events, runs) })
	return runs, err
}

var errTried = errors.New("only a try")

// TryAdmitAll refuses what AdmitAll would, and stores nothing.
func (s *Store) TryAdmitAll(admissions []Admission, events []run.Event) error {
	err := s.write(s.quick, func(tx *database) error {
		return cmp.Or(admitAll(tx, admissions, events, make([]run.Run, len(admissions))), errTried)
	})
	if errors.Is(err, errTried) {
		return nil
	}
	return err
}

func admitAll(tx *database, admissions []Admission, events []run.Event, runs []run.Run) (err error) {
	for i, a := range admissions {
		if runs[i], err = admit(tx, a, events[i]); err != nil {
			return &Refusal{i, err}
		}
	}
	return nil
}

func admit(tx *database, a Admission, event run.Event) (r run.Run, err error) {
	r = a.Run
	if r.Phase, err = run.Next(run.PhaseNew, event); err != nil {
		return r, err
	}
	r.State, r.Attempt, r.Created = r.Phase.State(), 1, time.Now().UTC()
	if _, err := first(runsWhere(tx, `WHERE request = ?`, a.Request)); err == nil {
		return r, ErrRepeat
	} else if !errors.Is(err, ErrNotFound) {
		return r, err
	}
	for _, take := range []func(*database, Admission) error{takeSession, takeTeam, checkLabel} {
		if err := take(tx, a); err != nil {
			return r, err
		}
	}
	err = tx.exec(`INSERT INTO runs (id, request, phase, kind, label, director, project, worker, previous, session, has_session,
		machine, fingerprint, created_ms, spec) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		r.ID, a.Request, r.Phase, r.Kind, r.Label, r.Director, r.Project, r.Worker, r.Previous, r.Session, r.HasSession,
		r.Machine, r.Fingerprint, r.Created.UnixMilli(), asJSON{&r.Spec})
	if err != nil {
		return r, err
	}
	tx.onCommit(func() { logTransition(r.Current(), run.PhaseNew, event, r.Phase) })
	return r, addTask(tx, a)
}

// addTask stores the brief. What the user tells a Lead is a steer, and the Lead's next run gets any that is unread.
func addTask(tx *database, a Admission) (err error) {
	r, task := a.Run, a.Task
	if r.Kind == run.KindLead {
		task, err = "", tx.exec(`UPDATE steers SET run = ? WHERE run = ? AND NOT read`, r.ID, r.Previous)
		if err == nil && a.Task != "" {
			err = addSteer(tx, Steer{ID: a.Request, RunID: r.ID, Text: a.Task})
		}
	}
	if err == nil {
		err = tx.exec(`INSERT INTO texts (run, task) VALUES (?, ?)`, r.ID, task)
	}
	if err != nil {
		return err
	}
	return appendEntry(tx, run.Entry{RunID: r.ID, Kind: run.EntryBrief, Text: task})
}

// takeSession makes the new run the successor of the session's newest, which closes its question or ends its interruption.
func takeSession(tx *database, a Admission) error {
	newest, err := newestOfSession(tx, a.Run.Session)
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
	case newest.ID != a.Run.Previous || !newest.State.Ended() && newest.State != run.Interrupted:
		return run.Errorf(run.ResumeBusy,
			"session %s is held by run %s; wait for it, steer it with send, or kill it", newest.Session, newest.ID)
	case newest.State == run.Interrupted:
		if err := replace(tx, newest, a.Run); err != nil {
			return err
		}
	}
	return tx.exec(`UPDATE runs SET next = ?, read = read OR asking OR director = ? WHERE id = ?`, a.Run.ID, a.Run.Director, newest.ID)
}

// takeTeam keeps a project to one Lead at a time.
func takeTeam(tx *database, a Admission) error {
	if a.Run.Kind != run.KindLead {
		return nil
	}
	lead, err := newestLead(tx, a.Run.Project)
	switch {
	case errors.Is(err, ErrNotFound) || err == nil && !lead.Unfinished():
		return nil
	case err != nil:
		return err
	case lead.State == run.Interrupted:
		return replace(tx, lead, a.Run)
	}
	return run.Errorf(run.InvalidRequest, "a team is already at work in this project; `troupe team --resume` shows it, and Ctrl-C there stops it")
}

func replace(tx *database, interrupted, by run.Run) error {
	how := "resumed as"
	if by.Session != interrupted.Session {
		how = "replaced by the new team of"
	}
	return end(tx, interrupted, run.Failure(run.Errorf(run.KilledByRequest, "it was interrupted, and then %s %s", how, by.ID)))
}

func checkLabel(tx *database, a Admission) error {
	if a.Run.Label == "" {
		return nil
	}
	holders, err := runsWhere(tx,
		`INDEXED BY runs_active WHERE active AND (live OR asking) AND director = ? AND label = ?`, a.Run.Director, a.Run.Label)
	if err != nil || len(holders) == 0 {
		return err
	}
	return run.Errorf(run.LabelInUse, "label %q is held by run %s (%s); wait for it, kill it, or choose another label",
		a.Run.Label, holders[0].ID, holders[0].State)
}
