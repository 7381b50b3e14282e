package store

import (
	"errors"
	"fmt"
	"log/slog"
	"time"

	"troupe/internal/render"
	"troupe/internal/run"
)

// currentPhase is the guard of every write that an attempt makes. It fails with ErrStale unless that is the run's current one.
func currentPhase(tx *database, a run.Attempt) (run.Phase, error) {
	phases, err := all(tx, column[run.Phase], `SELECT phase FROM runs WHERE id = ? AND attempt = ? AND live AND NOT interrupted`, a.Run, a.Number)
	if err == nil && len(phases) == 0 {
		err = ErrStale
	}
	return first(phases, err)
}

// writeAs is write for a run's current attempt.
func (s *Store) writeAs(a run.Attempt, db *database, change func(tx *database) error) error {
	return s.write(db, func(tx *database) error {
		if _, err := currentPhase(tx, a); err != nil {
			return err
		}
		return change(tx)
	})
}

// transition is the only statement that changes a phase.
func transition(tx *database, a run.Attempt, from run.Phase, event run.Event) (run.Phase, error) {
	to, err := run.Next(from, event)
	if err != nil {
		return from, err
	}
	var ended int64
	if to.State().Ended() {
		ended = time.Now().UnixMilli()
	}
	tx.onCommit(func() { logTransition(a, from, event, to) })
	return to, tx.guarded(`UPDATE runs SET phase = ?, attempt = ?, ended_ms = ?, interrupted = 0, read = 0 WHERE id = ? AND phase = ?`,
		to, a.Number, ended, a.Run, from)
}

func logTransition(a run.Attempt, from run.Phase, event run.Event, to run.Phase) {
	slog.Info("transition", "run", a.Run, "attempt", a.Number, "from", from, "event", event, "to", to)
}

// Advance moves a run to another live phase, with its progress. An earlier phase is as good to recover from, so it needs no fsync.
func (s *Store) Advance(a run.Attempt, event run.Event, progress Progress) (phase run.Phase, _ error) {
	err := s.write(s.quick, func(tx *database) (err error) {
		if phase, err = currentPhase(tx, a); err != nil {
			return err
		}
		if phase, err = transition(tx, a, phase, event); err != nil {
			return err
		} else if phase.State().Ended() || event == run.EventRestart {
			return fmt.Errorf("%s is for End or Restart", event)
		}
		return tx.exec(`UPDATE texts SET progress = ? WHERE run = ?`, asJSON{&progress}, a.Run)
	})
	return phase, err
}

// Interrupt ends an attempt and begins no other.
func (s *Store) Interrupt(a run.Attempt) error {
	return s.writeAs(a, s.quick, func(tx *database) error {
		tx.onCommit(func() { slog.Info("interrupted", "run", a.Run, "attempt", a.Number) })
		return tx.exec(`UPDATE runs SET interrupted = 1 WHERE id = ?`, a.Run)
	})
}

// Restart begins the attempt after this one, which was interrupted or else asks for it, and returns the run as it then is.
func (s *Store) Restart(last run.Attempt, interrupted bool) (r run.Run, _ error) {
	err := s.write(s.quick, func(tx *database) (err error) {
		if r, err = runOf(tx, last.Run); err != nil {
			return err
		} else if r.Current() != last || r.State.Ended() || interrupted != (r.State == run.Interrupted) {
			return ErrStale
		}
		r.Attempt++
		r.Phase, err = transition(tx, r.Current(), r.Phase, run.EventRestart)
		r.State = r.Phase.State()
		return err
	})
	return r, err
}

// MarkSession records that the run's session is on disk.
func (s *Store) MarkSession(a run.Attempt) error {
	return s.writeAs(a, s.quick, func(tx *database) error { return tx.exec(`UPDATE runs SET has_session = 1 WHERE id = ?`, a.Run) })
}

// SetMachine moves a run, together with the progress that gives it a fresh session there.
func (s *Store) SetMachine(a run.Attempt, machine string, progress Progress) error {
	return s.writeAs(a, s.quick, func(tx *database) error {
		return errors.Join(
			tx.exec(`UPDATE runs SET machine = ? WHERE id = ?`, machine, a.Run),
			tx.exec(`UPDATE texts SET progress = ? WHERE run = ?`, asJSON{&progress}, a.Run))
	})
}

// End gives a run its envelope, which also puts it in its director's outbox.
func (s *Store) End(a run.Attempt, e run.Envelope) error {
	return s.writeAs(a, s.synced, func(tx *database) error {
		r, err := runOf(tx, a.Run)
		if err != nil {
			return err
		}
		return end(tx, r, e)
	})
}

// Withdraw replaces an open question with the envelope of its killing.
func (s *Store) Withdraw(id string, reason *run.Error) error {
	return s.write(s.synced, func(tx *database) error {
		r, err := runOf(tx, id)
		if err != nil {
			return err
		} else if !r.Asking() {
			return ErrStale
		}
		e, err := envelopeOf(tx, id)
		if err != nil {
			return err
		}
		e.Status, e.Question, e.Held, e.Error = run.Failed, "", false, reason
		return end(tx, r, e)
	})
}

// end completes an envelope from the run's row, and stores it.
func end(tx *database, r run.Run, e run.Envelope) error {
	e.V, e.RunID, e.Usage, e.Machine = run.EnvelopeVersion, r.ID, r.Usage, r.Machine
	if r.HasSession {
		e.SessionID = r.Session
	}
	ending := string(e.State())
	if e.Error != nil {
		unread, err := unreadSteers(tx, r.ID)
		if err != nil {
			return err
		}
		failure := *e.Error
		verdict := "was not read"
		// A crash may have come between DSH's saving a text and troupe's hearing of it, which only opening the session would show.
		if r.HasSession && (r.State == run.Interrupted || r.Attempt > 1 && r.Phase != run.PhaseMerging) {
			verdict = "may not have been read"
		}
		for _, steer := range unread {
			failure.Message += fmt.Sprintf("; the text %q %s", render.Excerpt(steer.Text, 60), verdict)
		}
		e.Error, ending = &failure, failure.Line()
	}
	if _, err := transition(tx, r.Current(), r.Phase, e.Event()); err != nil {
		return err
	}
	if err := tx.exec(`UPDATE texts SET envelope = ? WHERE run = ?`, asJSON{&e}, r.ID); err != nil {
		return err
	}
	return appendEntry(tx, run.Entry{RunID: r.ID, Kind: run.EntryEnd, Text: ending, Usage: e.Usage})
}
