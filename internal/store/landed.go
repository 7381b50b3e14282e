package store

import "troupe/internal/run"

// LandedOn are the newest merges that have landed on one of a project's branches, oldest first.
func (s *Store) LandedOn(project, onto string, most int) ([]Merge, error) {
	return s.merges(`WHERE seq IN (SELECT seq FROM merges JOIN integrations ON id = integration
		WHERE state = 'landed' AND project = ? AND onto = ? ORDER BY seq DESC LIMIT ?)`, project, onto, most)
}

// NewestLanding is the last that was begun in a project.
func (s *Store) NewestLanding(project string) (run.Run, error) {
	return first(runsWhere(s.readers, `WHERE project = ? AND kind = 'land' ORDER BY seq DESC LIMIT 1`, project))
}
