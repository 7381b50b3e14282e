package store

import "troupe/internal/run"

// OpenQuestions are the questions, or the plan, that a Lead has put to the user since it last read a message of theirs.
func (s *Store) OpenQuestions(session string) ([]run.Entry, error) {
	const ofSession = ` AND run IN (SELECT id FROM runs WHERE session = ?1)`
	return all(s.readers, entryFields, selectEntries+`WHERE kind IN (?2, ?3)`+ofSession+
		` AND seq > (SELECT coalesce(max(seq), 0) FROM entries WHERE kind = ?4`+ofSession+`) ORDER BY seq`,
		session, run.EntryQuestion, run.EntryPlan, run.EntrySteer)
}
