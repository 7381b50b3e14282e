package bench

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the driver

	"troupe/e2e/rig"
)

func longHistory(b *testing.B, t *table) {
	const label = "--label=again"
	full, empty := newModel(rig.Own(b)), newModel(rig.Own(b))
	for _, m := range []*model{full, empty} {
		m.troupeJob(label)
		m.r.Troupe("daemon", "stop").Exits(0)
	}
	repeatRun(b, full.r.State("troupe.db"), 100_000)
	for i := range 10_000 { // each worktree leaves DSH such a directory
		full.r.Write(full.r.State(fmt.Sprintf("dsh/sessions/--worktree-%d--/session-%[1]d/session.v4.jsonl.zstd", i)), "")
	}

	spawn := func(m *model) func() time.Duration {
		return func() time.Duration { return m.troupeJob(label).spawn }
	}
	list := func(m *model) func() time.Duration {
		return func() time.Duration {
			began := time.Now()
			m.r.Troupe("list").Exits(0)
			return time.Since(began)
		}
	}
	taken := interleave(3, 15, spawn(full), spawn(empty), list(full), list(empty))
	t.compare("`troupe run` to the first model request, after 100,000 runs", taken[0], "a new store", taken[1], ratioAtMost(1.5))
	t.compare("`troupe list` after 100,000 runs", taken[2], "a new store", taken[3], ratioAtMost(1.5))
}

// repeatRun copies a store's one run, with its texts and transcript. The copies share its project, director and
// label, which is the worst case for every index.
func repeatRun(b *testing.B, path string, copies int) {
	db, err := sql.Open("sqlite", "file:"+path+"?mode=rw&_pragma=cache_size(-200000)&_pragma=synchronous(OFF)")
	rig.Must(b, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.Exec(`CREATE TEMP TABLE copies AS
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?) SELECT lower(hex(randomblob(18))) AS fresh FROM n`, copies)
	rig.Must(b, err)
	for _, table := range []string{"runs", "texts", "entries"} {
		var list string
		rig.Must(b, db.QueryRow(`SELECT group_concat('"' || name || '"') FROM pragma_table_info(?) WHERE name != 'seq'`, table).Scan(&list))
		values := strings.NewReplacer(`"id"`, "fresh", `"run"`, "fresh", `"request"`, "fresh", `"worker"`, "fresh", `"session"`, "fresh")
		_, err = db.Exec(fmt.Sprintf(`INSERT INTO %s (%s) SELECT %s FROM copies CROSS JOIN %[1]s`, table, list, values.Replace(list)))
		rig.Must(b, err)
	}
}
