package store

import (
	"database/sql"
	"errors"
)

// Standing is what auto-team remembers of a DSH session. Its zero value is a session that has not scored.
type Standing struct {
	// Decision, Goal and Objective are frozen by the score, until the user resets it.
	Decision  string `json:"decision"`
	Goal      string `json:"goal"`
	Objective string `json:"objective"`
	// GoalID is the goal that troupe started. Any other is the user's.
	GoalID string `json:"goalId"`
	// Formed outlasts a reset, as the team's workers, goal and reporter do.
	Formed bool `json:"formed"`
	// Halted keeps the Lead asleep until the user next speaks.
	Halted bool `json:"halted"`
	// ReportedMs is when the last run ended that the reporter was told of.
	ReportedMs int64 `json:"reportedMs"`
}

// Standing is a director's standing.
func (s *Store) Standing(director string) (Standing, error) {
	var st Standing
	err := s.readers.QueryRow(`SELECT decision, goal, objective, goal_id, formed, halted, reported_ms FROM standings WHERE director = ?`,
		director).Scan(&st.Decision, &st.Goal, &st.Objective, &st.GoalID, &st.Formed, &st.Halted, &st.ReportedMs)
	if errors.Is(err, sql.ErrNoRows) {
		return st, nil
	}
	return st, err
}

// KeepStanding replaces a director's standing.
func (s *Store) KeepStanding(director string, st Standing) error {
	return s.write(s.synced, func(tx *sql.Tx) error {
		_, err := tx.Exec(`REPLACE INTO standings VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
			director, st.Decision, st.Goal, st.Objective, st.GoalID, st.Formed, st.Halted, st.ReportedMs)
		return err
	})
}
