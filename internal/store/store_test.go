package store

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/internal/run"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openAt(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(path)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func fresh(t *testing.T) *Store { return openAt(t, filepath.Join(t.TempDir(), "troupe.db")) }

func admission(id string) Admission {
	return Admission{
		Run:     run.Run{ID: id, Worker: id, Session: "session-" + id, Director: "d", Spec: run.Spec{Kind: run.KindWorker}},
		Request: "request-" + id, Task: "task of " + id,
	}
}

var completed = run.Envelope{Status: run.Completed, Result: "first"}

// start admits a run, and takes it to run.PhaseWorking.
func start(t *testing.T, s *Store, a Admission) run.Attempt {
	t.Helper()
	r, err := s.Admit(a, run.EventSchedule)
	must(t, err)
	_, err = s.Advance(r.Current(), run.EventStart, Progress{})
	must(t, err)
	return r.Current()
}

func TestARunEndsOnceAndARequestMakesOneRun(t *testing.T) {
	s := fresh(t)
	a := start(t, s, admission("a"))
	repeat := admission("b")
	repeat.Request = "request-a"
	if _, err := s.Admit(repeat, run.EventSchedule); !errors.Is(err, ErrRepeat) {
		t.Errorf("a repeated request: %v", err)
	}
	must(t, s.End(a, completed))
	_, lateMove := s.Advance(a, run.EventSubmit, Progress{})
	for what, err := range map[string]error{
		"a second envelope": s.End(a, run.Envelope{Status: run.Completed, Result: "late"}),
		"a late move":       lateMove,
		"a late steer":      s.AddSteer(Steer{ID: "s", RunID: "a"}),
		"a withdrawal":      s.Withdraw("a", run.Errorf(run.KilledByRequest, "late")),
	} {
		if !errors.Is(err, ErrStale) {
			t.Errorf("%s: %v", what, err)
		}
	}
	if envelope, err := s.Envelope("a"); err != nil || envelope.Result != "first" {
		t.Errorf("the envelope is %v, %v", envelope, err)
	}
}

func TestEveryEarlierSchemaMigratesWithItsRuns(t *testing.T) {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	must(t, err)
	for version := 1; version < len(names); version++ {
		path := filepath.Join(t.TempDir(), "troupe.db")
		db, err := connect(path, 1, "synchronous(OFF)")
		must(t, err)
		for i, name := range names[:version] {
			script, err := migrations.ReadFile(name)
			must(t, err)
			if i == 0 {
				script = append(script, `INSERT INTO runs (id, request, state, label, director, project, dir, worker, previous,
					session, has_session, model_spec, provider, model, effort, timeout_ns, fingerprint, created_ms)
					VALUES ('old', 'r', 'running', 'kept', 'd', '/p', '/p', 'old', '', 's', 1, '', 'p', 'm', '', 0, '', 1);
					INSERT INTO texts (run, task) VALUES ('old', 'the brief');`...)
			}
			_, err = db.Exec(fmt.Sprintf("%s PRAGMA user_version = %d", script, i+1))
			must(t, err)
		}
		must(t, db.Close())

		s := openAt(t, path)
		r, err := s.Run("old")
		must(t, err)
		if task, err := s.Task("old"); err != nil || task != "the brief" || r.Label != "kept" {
			t.Errorf("from schema %d: %+v, %q, %v", version, r, task, err)
		}
		start(t, s, admission("new"))
	}
}

func TestANewerOrDamagedStoreIsRefusedUntouched(t *testing.T) {
	for want, spoil := range map[string]func(s *Store){
		"upgrade troupe": func(s *Store) {
			_, err := s.synced.Exec(`PRAGMA user_version = 1000`)
			must(t, errors.Join(err, s.Close()))
		},
		"is damaged": func(s *Store) {
			must(t, errors.Join(s.Close(), os.WriteFile(s.path, bytes.Repeat([]byte("junk"), 5000), 0o600)))
		},
	} {
		s := fresh(t)
		spoil(s)
		before, err := os.ReadFile(s.path)
		must(t, err)
		if _, err := Open(s.path); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), s.path) {
			t.Errorf("got %v, want %q", err, want)
		}
		if after, _ := os.ReadFile(s.path); !bytes.Equal(before, after) {
			t.Errorf("the store that says %q was changed", want)
		}
	}
}

func TestAFullDiskLosesNothingAndIsExplained(t *testing.T) {
	s := fresh(t)
	a := start(t, s, admission("a"))
	_, err := s.synced.Exec(`PRAGMA max_page_count = 1`)
	must(t, err)
	envelope := run.Envelope{RunID: "a", Status: run.Completed, Result: strings.Repeat("x", 1<<20)}
	if err := s.End(a, envelope); err == nil || !strings.Contains(err.Error(), "free some space") {
		t.Fatalf("on a full disk: %v", err)
	}
	_, err = s.synced.Exec(`PRAGMA max_page_count = 100000`)
	must(t, err)
	must(t, s.End(a, envelope))
}
