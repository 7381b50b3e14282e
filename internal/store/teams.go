package store

import (
	"errors"

	"troupe/internal/api"
)

// TeamState is what auto-team remembers of a director.
func (s *Store) TeamState(director string) (api.TeamState, error) {
	fields := func(t *api.TeamState) []any {
		return []any{&t.Decision, &t.Goal, &t.Objective, &t.GoalID, &t.Formed, &t.Halted, &t.ReportedMs}
	}
	state, err := first(all(s.readers, fields, `SELECT decision, goal, objective, goal_id, formed, halted, reported_ms FROM teams WHERE director = ?`, director))
	if errors.Is(err, ErrNotFound) {
		return state, nil
	}
	return state, err
}

// SaveTeamState replaces it.
func (s *Store) SaveTeamState(director string, t api.TeamState) error {
	return s.write(s.synced, func(tx *database) error {
		return tx.exec(`REPLACE INTO teams VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, director, t.Decision, t.Goal, t.Objective, t.GoalID, t.Formed, t.Halted, t.ReportedMs)
	})
}
