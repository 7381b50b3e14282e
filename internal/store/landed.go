package store

// LandedOn are the newest merges that have landed on one of a project's branches, oldest first.
func (s *Store) LandedOn(project, onto string, most int) ([]Merge, error) {
	return s.merges(`WHERE seq IN (SELECT seq FROM merges JOIN integrations ON id = integration
		WHERE state = 'landed' AND project = ? AND onto = ? ORDER BY seq DESC LIMIT ?)`, project, onto, most)
}

// LandedOf are the landed merges of a director's runs, oldest first.
func (s *Store) LandedOf(director string) ([]Merge, error) {
	return s.merges(`WHERE state = 'landed' AND run IN (SELECT id FROM runs WHERE director = ?)`, director)
}
