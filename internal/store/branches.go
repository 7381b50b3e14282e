package store

import (
	"cmp"
	"slices"
	"time"

	"troupe/internal/run"
)

// Integration is an integration branch: where a director's checked work for one base branch gathers.
type Integration struct {
	ID, Project string
	// Onto is the user's branch, and Branch troupe's.
	Onto, Branch string
	// PreviousTip is the tip before the last change, where the ref may still be.
	PreviousTip string
	// Merges are those that wait to be landed. Each is a child of the one before.
	Merges []Merge
}

// Tip is the branch's last commit, or empty.
func (b Integration) Tip() string {
	if len(b.Merges) == 0 {
		return ""
	}
	return b.Merges[len(b.Merges)-1].Commit
}

// Base is the user's commit that the branch stands on, or empty.
func (b Integration) Base() string {
	if len(b.Merges) == 0 {
		return ""
	}
	return b.Merges[0].Parent
}

// Named reports whether a director asked for Onto by name, so that it can be landed on without being checked out.
func (b Integration) Named() bool {
	return slices.ContainsFunc(b.Merges, func(m Merge) bool { return m.Named })
}

// Uncommitted reports whether the branch stands on the user's files, and lands in them.
func (b Integration) Uncommitted() bool { return run.IsUncommitted(b.ID) }

// Target is where the work lands, as a user reads it.
func (b Integration) Target() string { return run.MergeSpec{Integration: b.ID, Onto: b.Onto}.Target() }

// MergeState is what has become of a merge.
type MergeState string

// The states of a merge.
const (
	Waiting MergeState = "waiting"
	Landed  MergeState = "landed"
	Dropped MergeState = "dropped"
)

// Merge is one run's work, as one commit.
type Merge struct {
	// Seq is zero until the merge is stored.
	Seq         int64      `json:"-"`
	Integration string     `json:"-"`
	Run         string     `json:"-"`
	Worker      string     `json:"-"`
	State       MergeState `json:"-"`

	Name    string `json:"name"`
	Parent  string `json:"parent"`
	Commit  string `json:"commit"`
	Message string `json:"message"`
	// Alone is the message in case a follow-up cannot fold.
	Alone string `json:"alone,omitempty"`
	// Checks are the run's own and the project's at its spawn, which all that lands with it must pass too, given Setup and Copy.
	Checks []run.Check `json:"checks,omitempty"`
	Setup  string      `json:"setup,omitempty"`
	Copy   []string    `json:"copy,omitempty"`
	// Counted are those of its own checks that said how many tests they ran.
	Counted []run.Check `json:"counted,omitempty"`
	// Passed is set for a merge that was the tip when checks ran.
	Passed *Passed `json:"passed,omitempty"`
	// Checked is set if any check ran.
	Checked bool `json:"checked"`
	// CheckedOn is the machine that they passed on, if not the daemon's own.
	CheckedOn string `json:"checkedOn,omitempty"`
	// EditsTests is set if it, or work that merged with it, edits the tests and passes without that too. EditsAllowed is set if it need not.
	EditsTests   bool `json:"editsTests,omitempty"`
	EditsAllowed bool `json:"editsAllowed,omitempty"`
	// Published is set once the branch's ref has had it, and OntoCreation is how the user's branch had then been made.
	Published    bool   `json:"published,omitempty"`
	OntoCreation string `json:"ontoCreation,omitempty"`
	// OntoReflog marks how far that branch's reflog has been read. Undone is set if it shows that the branch had the work, and lost it.
	OntoReflog string `json:"ontoReflog,omitempty"`
	Undone     bool   `json:"undone,omitempty"`
	// Named is its spec's.
	Named bool `json:"named,omitempty"`
	// Place stands in for Seq in the branch's order, once that has changed.
	Place int64 `json:"place,omitempty"`
	// LandsAs is stored just before a landing.
	LandsAs *Final `json:"landsAs,omitempty"`
	// Notes are told when it lands.
	Notes []string `json:"notes,omitempty"`
	// LandedWith is the last commit of those that landed together.
	LandedWith string `json:"landedWith,omitempty"`
	// LandedAt is when, in Unix milliseconds.
	LandedAt int64 `json:"landedAt,omitempty"`
	// DroppedAs says why it was dropped, if no drop asked for that.
	DroppedAs string `json:"droppedAs,omitempty"`
	// Gone is set if no ref could keep it, as the repository no longer had it.
	Gone bool `json:"gone,omitempty"`
}

// Passed are checks that have passed on a tree.
type Passed struct {
	Tree   string      `json:"tree"`
	Checks []run.Check `json:"checks,omitempty"`
}

// Final is the commit that a landing has made of a merge, and the last of that landing's commits.
type Final struct {
	Parent string `json:"parent"`
	Commit string `json:"commit"`
	Tip    string `json:"tip"`
	// Unsigned says why the landing could not sign.
	Unsigned string `json:"unsigned,omitempty"`
}

// Order sorts a branch's merges.
func (m Merge) Order() int64 { return cmp.Or(m.Place, m.Seq) }

// AsLanded is the merge with the commit that the user's branch has of it.
func (m Merge) AsLanded() Merge {
	if m.LandsAs != nil {
		m.Parent, m.Commit = m.LandsAs.Parent, m.LandsAs.Commit
	}
	return m
}

func (s *Store) merges(clause string, args ...any) ([]Merge, error) {
	fields := func(m *Merge) []any { return []any{&m.Seq, &m.Integration, &m.Run, &m.Worker, &m.State, asJSON{m}} }
	return all(s.readers, fields, `SELECT seq, integration, run, worker, state, detail FROM merges `+clause+` ORDER BY seq`, args...)
}

// MergesOf is all that a worker has had merged, oldest first.
func (s *Store) MergesOf(worker string) ([]Merge, error) { return s.merges(`WHERE worker = ?`, worker) }

// LastMerge is a worker's newest merge, which is zero if it has had none.
func (s *Store) LastMerge(worker string) (Merge, error) {
	merges, err := s.MergesOf(worker)
	if len(merges) == 0 {
		return Merge{}, err
	}
	return merges[len(merges)-1], err
}

// LandedWith are the merges that landed when a branch had this tip.
func (s *Store) LandedWith(integration, tip string) ([]Merge, error) {
	return s.merges(`WHERE integration = ? AND state = 'landed' AND ? IN (detail ->> 'commit', detail ->> 'landedWith')`, integration, tip)
}

func (s *Store) integrationNames(clause string, args ...any) ([]Integration, error) {
	fields := func(b *Integration) []any { return []any{&b.ID, &b.Project, &b.Onto, &b.Branch, &b.PreviousTip} }
	return all(s.readers, fields, `SELECT id, project, onto, branch, previous_tip FROM integrations `+clause+` ORDER BY rowid`, args...)
}

// IntegrationNames is an Integration without its merges, which are too many to read for each of them.
func (s *Store) IntegrationNames(id string) (Integration, error) {
	return first(s.integrationNames(`WHERE id = ?`, id))
}

func (s *Store) integrations(clause string, args ...any) ([]Integration, error) {
	branches, err := s.integrationNames(clause, args...)
	for i := 0; i < len(branches) && err == nil; i++ {
		branches[i].Merges, err = s.merges(`WHERE integration = ? AND state = 'waiting'`, branches[i].ID)
		slices.SortFunc(branches[i].Merges, func(a, b Merge) int { return cmp.Compare(a.Order(), b.Order()) })
	}
	return branches, err
}

// Integration is the integration branch with this id.
func (s *Store) Integration(id string) (Integration, error) {
	return first(s.integrations(`WHERE id = ?`, id))
}

// Unlanded are a project's integration branches that have something to land.
func (s *Store) Unlanded(project string) ([]Integration, error) {
	return s.integrations(`WHERE id IN (SELECT integration FROM merges WHERE state = 'waiting') AND project = ?`, project)
}

// AllUnlanded are those of every project.
func (s *Store) AllUnlanded() ([]Integration, error) {
	return s.integrations(`WHERE id IN (SELECT integration FROM merges WHERE state = 'waiting')`)
}

// Taken says that a worker's work up to Head has been merged or dropped, so that its next is measured from there.
type Taken struct {
	// By is the attempt that asked for it, which must still be current.
	By           run.Attempt
	Worker, Head string
}

// SaveIntegration stores a branch and its merges, whatever their states now are, in one step with the work that they took.
func (s *Store) SaveIntegration(b Integration, taken ...Taken) error {
	return s.write(s.synced, func(tx *database) error {
		err := tx.exec(`INSERT INTO integrations VALUES (?, ?, ?, ?, ?)
			ON CONFLICT DO UPDATE SET branch = excluded.branch, previous_tip = excluded.previous_tip`,
			b.ID, b.Project, b.Onto, b.Branch, b.PreviousTip)
		for i := 0; i < len(b.Merges) && err == nil; i++ {
			err = saveMerge(tx, b.ID, b.Merges[i])
		}
		for i := 0; i < len(taken) && err == nil; i++ {
			err = moveBase(tx, taken[i])
		}
		return err
	})
}

func saveMerge(tx *database, integration string, m Merge) error {
	if m.State == Landed {
		m.LandedAt = time.Now().UnixMilli()
	}
	if m.Seq != 0 {
		return tx.guarded(`UPDATE merges SET state = ?, detail = ? WHERE seq = ? AND state = 'waiting'`, m.State, asJSON{&m}, m.Seq)
	}
	return tx.exec(`INSERT INTO merges (integration, run, worker, state, detail) VALUES (?, ?, ?, ?, ?)`,
		integration, m.Run, m.Worker, m.State, asJSON{&m})
}

func moveBase(tx *database, t Taken) error {
	if _, err := currentPhase(tx, t.By); err != nil {
		return err
	}
	return tx.guarded(`UPDATE worktrees SET detail = json_set(json_remove(detail, '$.joining', '$.conflicts'), '$.base', ?) WHERE worker = ?`,
		t.Head, t.Worker)
}
