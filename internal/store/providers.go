package store

import "troupe/internal/run"

// HasServed reports whether an endpoint has ever served a model request.
func (s *Store) HasServed(endpoint string) (bool, error) {
	return first(all(s.readers, column[bool], `SELECT count(*) FROM endpoints WHERE digest = ?`, run.Digest(s.Salt(), endpoint)))
}

// MarkServed records that it has. A URL may hold a secret, so only its hash is stored.
func (s *Store) MarkServed(endpoint string) error {
	return s.write(s.quick, func(tx *database) error {
		return tx.exec(`INSERT INTO endpoints VALUES (?) ON CONFLICT DO NOTHING`, run.Digest(s.Salt(), endpoint))
	})
}

// SetFingerprint records that a run goes on with other provider keys.
func (s *Store) SetFingerprint(a run.Attempt, fingerprint string) error {
	return s.writeAs(a, s.quick, func(tx *database) error {
		return tx.exec(`UPDATE runs SET fingerprint = ? WHERE id = ?`, fingerprint, a.Run)
	})
}
