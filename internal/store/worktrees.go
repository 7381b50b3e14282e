package store

// Worktree is a worker's directory and branch. Its unmerged work is the difference from Base to the branch.
type Worktree struct {
	Worker  string `json:"worker"`
	Project string `json:"project"`
	Name    string `json:"name"`
	Dir     string `json:"dir"`
	Branch  string `json:"branch"`
	Base    string `json:"base"`

	// Machine has the directory, if not the daemon's own does, and Remote is then its place in Dir's stead, as a user reads it.
	Machine string `json:"machine,omitempty"`
	Remote  string `json:"remote,omitempty"`
	// Unsent is set while that machine may have work that the branch lacks, and Loose while it has files that no commit can have.
	Unsent bool `json:"unsent,omitempty"`
	Loose  bool `json:"loose,omitempty"`
	// Lost is set once that machine is gone, until the directory is made again.
	Lost bool `json:"lost,omitempty"`
	// Loss names the last time that it went with files which the branch may lack. Each of the worker's sessions is told of that once.
	Loss string `json:"loss,omitempty"`

	// Made is set once the directory is fit for a worker. Ready is unset while `setup` has yet to see its files.
	Made  bool `json:"made"`
	Ready bool `json:"ready"`
	// Trimmed is set once the directory, or its dependencies, have gone to save disk, until the worker's next run.
	Trimmed bool `json:"trimmed,omitempty"`
	// Loading is a commit that is being written to the directory and the branch, and must be again after a crash.
	Loading string `json:"loading,omitempty"`
	// Joining is set while the files have Base merged in, and the branch does not yet say so.
	Joining bool `json:"joining,omitempty"`
	// Conflicts has the blob, or nothing, that each path was left with by a conflict.
	Conflicts map[string]string `json:"conflicts,omitempty"`

	// Provided has a stamp of each file that `copy` or `setup` wrote. Copied are never committed.
	Provided map[string]string `json:"provided,omitempty"`
	Copied   []string          `json:"copied,omitempty"`

	// Hooked identifies the work that last passed the user's hooks, and HookedMessage is the message that they left.
	Hooked        string `json:"hooked,omitempty"`
	HookedMessage string `json:"hookedMessage,omitempty"`
}

func worktreeFields(w *Worktree) []any { return []any{asJSON{w}} }

// Worktree is a worker's worktree.
func (s *Store) Worktree(worker string) (Worktree, error) {
	return first(all(s.readers, worktreeFields, `SELECT detail FROM worktrees WHERE worker = ?`, worker))
}

// Worktrees lists them all, oldest first.
func (s *Store) Worktrees() ([]Worktree, error) {
	return all(s.readers, worktreeFields, `SELECT detail FROM worktrees ORDER BY rowid`)
}

// SaveWorktree stores a worktree. If files are about to be changed on the strength of it, it must be durable.
func (s *Store) SaveWorktree(w Worktree, durable bool) error {
	db := s.quick
	if durable {
		db = s.synced
	}
	return s.write(db, func(tx *database) error {
		return tx.exec(`INSERT INTO worktrees VALUES (?, ?) ON CONFLICT DO UPDATE SET detail = excluded.detail`, w.Worker, asJSON{&w})
	})
}

// DeleteWorktree is for a worktree that has been removed.
func (s *Store) DeleteWorktree(worker string) error {
	return s.write(s.quick, func(tx *database) error { return tx.exec(`DELETE FROM worktrees WHERE worker = ?`, worker) })
}
