package undo

import (
	"path/filepath"
	"strings"
)

// databaseParts end the names of an SQLite database's files. An older one beside a newer one is a corrupt database.
var databaseParts = []string{"-wal", "-shm", "-journal", ""}

// spareDatabases has all the files of a database spared, if one of them cannot go back.
func (u *undoing) spareDatabases(changes []change) {
	byPath, databases := map[string]change{}, map[string]bool{}
	for _, c := range changes {
		byPath[c.path] = c
		for _, part := range databaseParts[:len(databaseParts)-1] {
			if name, isPart := strings.CutSuffix(c.path, part); isPart {
				databases[name] = true
			} else if look(filepath.Join(u.Root, c.path+part)).Exists {
				databases[c.path] = true
			}
		}
	}
	u.inDatabase = map[string]bool{}
	for name := range databases {
		stays := false
		for _, part := range databaseParts {
			c, changed := byPath[name+part]
			stays = stays || changed && u.stays(c) || !changed && u.isNewer(name+part)
		}
		for _, part := range databaseParts {
			u.inDatabase[name+part] = stays
		}
	}
}

// stays reports whether a changed file will not be as it was before the run.
func (u *undoing) stays(c change) bool {
	now := u.now(c.path)
	return u.isTheirs(c.path) || !now.same(c.from) && (!now.same(c.to) || u.isOthers(c.path) || c.from.unkept() || c.to.unkept())
}

// isNewer reports whether a file that the run did not change has been changed since.
func (u *undoing) isNewer(path string) bool {
	if left, loose := u.After.Loose[path]; loose {
		return !u.now(path).same(left)
	}
	return !u.After.Taken.IsZero() && look(filepath.Join(u.Root, path)).Stamp.Changed > max(u.Before.Taken.UnixNano(), u.After.Taken.UnixNano())
}
