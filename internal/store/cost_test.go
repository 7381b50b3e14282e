package store

import (
	"errors"
	"slices"
	"testing"

	"modernc.org/sqlite"

	"troupe/internal/run"
)

// pagesRead counts the pages that SQLite has looked at since it was last asked. Unlike a query plan, that also
// shows a long walk along an index.
func pagesRead(t *testing.T, s *Store) (pages int) {
	t.Helper()
	for _, db := range []*database{s.readers, s.quick, s.synced} {
		conn, err := db.Conn(t.Context())
		must(t, err)
		for _, op := range []sqlite.DBStatusOp{sqlite.DBStatusCacheHit, sqlite.DBStatusCacheMiss} {
			must(t, conn.Raw(func(raw any) error {
				count, _, err := raw.(sqlite.DBStatus).Status(op, true)
				pages += count
				return err
			}))
		}
		must(t, conn.Close())
	}
	return pages
}

func TestNoStepOfARunReadsTheHistory(t *testing.T) {
	s := fresh(t)
	s.readers.SetMaxOpenConns(1)
	// Long names give a short history many pages: some 200 for a walk along any index that has them.
	_, err := s.quick.Exec(`WITH RECURSIVE n(i, name) AS (SELECT 1, hex(zeroblob(200)) UNION ALL SELECT i + 1, name FROM n WHERE i < 1500)
		INSERT INTO runs (id, request, phase, label, director, project, worker, previous, session, has_session, fingerprint, created_ms, ended_ms, read)
		SELECT name || i, i, 'completed', 'again', 'd', name, i, '', name || i, 1, '', 1, 1, 1 FROM n;
		INSERT INTO spending (day, worker, model, project, label, input, cached, output) SELECT 'day', id, '', '', '', 1, 1, 1 FROM runs`)
	must(t, err)
	a := admission("new")
	must(t, s.readers.QueryRow(`SELECT project FROM runs LIMIT 1`).Scan(&a.Run.Project))
	a.Run.Label = "again"
	r := a.Run
	r.Attempt = 1

	failure := func(_ any, err error) error { return err }
	for _, step := range []struct {
		name string
		take func() error
	}{
		{"Admit", func() error { return failure(s.Admit(a, run.EventSubmit)) }},
		{"RunOfRequest", func() error { return failure(s.RunOfRequest(a.Request)) }},
		{"NewestOfSession", func() error { return failure(s.NewestOfSession(r.Session)) }},
		{"NewestLabelled", func() error { return failure(s.NewestLabelled(r.Project, r.Label)) }},
		{"WithPrefix", func() error { return failure(s.WithPrefix(r.Project, "ne", 10)) }},
		{"Active", func() error { return errors.Join(failure(s.Active()), failure(s.ActiveOf(r.Director))) }},
		{"CountDone", func() error { return failure(s.CountDone("another")) }},
		{"SpentBy", func() error { return failure(s.SpentBy(r.Worker)) }},
		{"Append", func() error { return s.Append(r.Current(), run.Entry{Kind: run.EntryUsage}) }},
		{"WorkerEntries", func() error { return failure(s.WorkerEntries(r, 0, 10)) }},
		{"Adopt", func() error { return s.Adopt(r, r.Director) }},
		{"Live", func() error {
			return errors.Join(failure(s.Live()), failure(s.LiveIDs()), failure(s.LiveOf(r.Director)))
		}},
		{"Restart", func() (err error) { r, err = s.Restart(r.Current(), false); return err }},
		{"End", func() error { return s.End(r.Current(), completed) }},
		{"MarkRead", func() error { return s.MarkRead(r.Director, []run.Receipt{"new:completed"}) }},
	} {
		pagesRead(t, s)
		must(t, step.take())
		if pages := pagesRead(t, s); pages == 0 || pages > 100 {
			t.Errorf("%s read %d pages", step.name, pages)
		}
	}
}

func TestALabelMeansEachDirectorsNewestRun(t *testing.T) {
	s := fresh(t)
	for _, id := range []string{"b1", "a1", "c1", "b2", "a2"} {
		a := admission(id)
		a.Run.Director, a.Run.Label = id[:1], "same"
		must(t, s.End(start(t, s, a), completed))
	}
	runs, err := s.NewestLabelled("", "same")
	must(t, err)
	var got []string
	for _, r := range runs {
		got = append(got, r.ID)
	}
	if !slices.Equal(got, []string{"c1", "b2", "a2"}) {
		t.Errorf("got %s", got)
	}
}
