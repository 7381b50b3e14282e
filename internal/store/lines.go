package store

import (
	"database/sql"
	"encoding/json"
)

// Line is an integration branch: where a director's checked work for one base branch gathers.
type Line struct {
	ID, Project string
	// Onto is the user's branch, and Branch troupe's.
	Onto, Branch string
	// Was is the tip before the last change, where the ref may still be.
	Was string
	// Merges are those that wait to be landed, oldest first. Each is a child of the one before.
	Merges []Merge
}

// Tip is the line's last commit, or empty.
func (l Line) Tip() string {
	if len(l.Merges) == 0 {
		return ""
	}
	return l.Merges[len(l.Merges)-1].Commit
}

// Base is the user's commit that the line stands on, or empty.
func (l Line) Base() string {
	if len(l.Merges) == 0 {
		return ""
	}
	return l.Merges[0].Parent
}

// Fate is what has become of a merge.
type Fate string

// The fates.
const (
	Waiting Fate = "waiting"
	Landed  Fate = "landed"
	Dropped Fate = "dropped"
)

// Merge is one run's work, as one commit.
type Merge struct {
	// Seq is zero until the merge is stored.
	Seq    int64  `json:"-"`
	Line   string `json:"-"`
	Run    string `json:"-"`
	Worker string `json:"-"`
	Fate   Fate   `json:"-"`

	Name    string `json:"name"`
	Parent  string `json:"parent"`
	Commit  string `json:"commit"`
	Message string `json:"message"`
	// Checks are the run's own and the project's at its spawn, which later merges must pass too, given Setup and Copy.
	Checks []Check  `json:"checks,omitempty"`
	Setup  string   `json:"setup,omitempty"`
	Copy   []string `json:"copy,omitempty"`
	// Checked is set if any check ran.
	Checked bool `json:"checked"`
}

// Check is a shell command, and its directory from the repository's root.
type Check struct {
	Command string `json:"command"`
	Dir     string `json:"dir,omitempty"`
}

func (s *Store) merges(clause string, args ...any) ([]Merge, error) {
	scan := func(rows *sql.Rows) (Merge, error) {
		var m Merge
		var detail []byte
		if err := rows.Scan(&m.Seq, &m.Line, &m.Run, &m.Worker, &m.Fate, &detail); err != nil {
			return m, err
		}
		err := json.Unmarshal(detail, &m)
		return m, err
	}
	return all(s.readers, scan, `SELECT seq, line, run, worker, fate, detail FROM merges `+clause+` ORDER BY seq`, args...)
}

// MergesOf is all that a worker has had merged, oldest first.
func (s *Store) MergesOf(worker string) ([]Merge, error) { return s.merges(`WHERE worker = ?`, worker) }

// HasLanded reports whether a commit is that of a line's merge which has landed.
func (s *Store) HasLanded(line, commit string) (bool, error) {
	merges, err := s.merges(`WHERE line = ? AND fate = 'landed' AND detail ->> 'commit' = ?`, line, commit)
	return len(merges) > 0, err
}

func (s *Store) lines(clause string, args ...any) ([]Line, error) {
	scan := func(rows *sql.Rows) (Line, error) {
		var l Line
		err := rows.Scan(&l.ID, &l.Project, &l.Onto, &l.Branch, &l.Was)
		return l, err
	}
	lines, err := all(s.readers, scan, `SELECT id, project, onto, branch, was FROM lines `+clause+` ORDER BY rowid`, args...)
	for i := 0; i < len(lines) && err == nil; i++ {
		lines[i].Merges, err = s.merges(`WHERE line = ? AND fate = 'waiting'`, lines[i].ID)
	}
	return lines, err
}

// Line is the line with this id.
func (s *Store) Line(id string) (Line, error) { return first(s.lines(`WHERE id = ?`, id)) }

// WaitingLines are a project's lines that have something to land.
func (s *Store) WaitingLines(project string) ([]Line, error) {
	return s.lines(`WHERE id IN (SELECT line FROM merges WHERE fate = 'waiting') AND project = ?`, project)
}

// SaveLine stores a line and its merges, whatever their fates now are, in one step with the worktrees that they came from.
func (s *Store) SaveLine(l Line, worktrees ...Worktree) error {
	return s.write(s.synced, func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO lines VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET branch = excluded.branch, was = excluded.was`,
			l.ID, l.Project, l.Onto, l.Branch, l.Was)
		for i := 0; i < len(l.Merges) && err == nil; i++ {
			err = saveMerge(tx, l.ID, l.Merges[i])
		}
		for i := 0; i < len(worktrees) && err == nil; i++ {
			err = saveWorktree(tx, worktrees[i])
		}
		return err
	})
}

func saveMerge(tx *sql.Tx, line string, m Merge) error {
	detail, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if m.Seq != 0 {
		return guarded(tx, `UPDATE merges SET fate = ?, detail = ? WHERE seq = ? AND fate = 'waiting'`, m.Fate, string(detail), m.Seq)
	}
	_, err = tx.Exec(`INSERT INTO merges (line, run, worker, fate, detail) VALUES (?, ?, ?, ?, ?)`, line, m.Run, m.Worker, m.Fate, string(detail))
	return err
}
