package store

import (
	"database/sql"
	"time"
)

// Lead is a DSH session that `troupe team` hosts.
type Lead struct {
	Session   string `json:"session"`
	State     string `json:"state"`
	Project   string `json:"project"`
	Dir       string `json:"dir"`
	ModelSpec string `json:"modelSpec,omitempty"`
	Check     string `json:"check,omitempty"`
	// Fingerprint is as a run's.
	Fingerprint string `json:"-"`
}

// LeadLine is one item of what `troupe team` shows.
type LeadLine struct {
	Seq  int64  `json:"seq"`
	Kind string `json:"kind"`
	Text string `json:"text"`
	// ID is set for a user's message, which is stored once and starts unread.
	ID string `json:"id,omitempty"`
}

func scanLead(rows *sql.Rows) (Lead, error) {
	var l Lead
	err := rows.Scan(&l.Session, &l.State, &l.Project, &l.Dir, &l.ModelSpec, &l.Check, &l.Fingerprint)
	return l, err
}

const selectLeads = `SELECT session, state, project, dir, model_spec, check_cmd, fingerprint FROM leads `

// Lead is the Lead of this session.
func (s *Store) Lead(session string) (Lead, error) {
	return first(all(s.readers, scanLead, selectLeads+`WHERE session = ?`, session))
}

// NewestLead is the Lead that a project started last.
func (s *Store) NewestLead(project string) (Lead, error) {
	return first(all(s.readers, scanLead, selectLeads+`WHERE project = ? ORDER BY seq DESC LIMIT 1`, project))
}

// KeepLead stores a Lead, and in the same transaction adds lines to its log.
func (s *Store) KeepLead(l Lead, lines ...LeadLine) error {
	return s.write(s.synced, func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO leads (session, state, project, dir, model_spec, check_cmd, fingerprint, changed_ms)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET state = excluded.state, model_spec = excluded.model_spec,
			check_cmd = excluded.check_cmd, fingerprint = excluded.fingerprint, changed_ms = excluded.changed_ms`,
			l.Session, l.State, l.Project, l.Dir, l.ModelSpec, l.Check, l.Fingerprint, time.Now().UnixMilli())
		if err != nil {
			return err
		}
		return addLeadLines(tx, l.Session, lines)
	})
}

// AddLeadLine adds to a Lead's log.
func (s *Store) AddLeadLine(session string, line LeadLine) error {
	return s.write(s.quick, func(tx *sql.Tx) error { return addLeadLines(tx, session, []LeadLine{line}) })
}

func addLeadLines(tx *sql.Tx, session string, lines []LeadLine) error {
	for _, line := range lines {
		_, err := tx.Exec(`INSERT INTO lead_lines (lead, kind, id, unread, text) VALUES (?1, ?2, nullif(?3, ''), ?3 != '', ?4)
			ON CONFLICT DO NOTHING`, session, line.Kind, line.ID, line.Text)
		if err != nil {
			return err
		}
	}
	return nil
}

func scanLeadLine(rows *sql.Rows) (LeadLine, error) {
	var line LeadLine
	err := rows.Scan(&line.Seq, &line.Kind, &line.ID, &line.Text)
	return line, err
}

const selectLeadLines = `SELECT seq, kind, coalesce(id, ''), text FROM lead_lines `

// LeadLines is up to limit of a Lead's lines after seq.
func (s *Store) LeadLines(session string, seq int64, limit int) ([]LeadLine, error) {
	return all(s.readers, scanLeadLine, selectLeadLines+`WHERE lead = ? AND seq > ? ORDER BY seq LIMIT ?`, session, seq, limit)
}

// UnreadLeadLines is the user's messages that the Lead has yet to read.
func (s *Store) UnreadLeadLines(session string) ([]LeadLine, error) {
	return all(s.readers, scanLeadLine, selectLeadLines+`WHERE lead = ? AND unread ORDER BY seq`, session)
}

// HasLeadLine reports whether a user's message is stored.
func (s *Store) HasLeadLine(id string) (has bool, err error) {
	err = s.readers.QueryRow(`SELECT count(*) > 0 FROM lead_lines WHERE id = ?`, id).Scan(&has)
	return has, err
}

// MarkLeadLineRead records that a user's message has been dealt with.
func (s *Store) MarkLeadLineRead(id string) error {
	return s.write(s.quick, func(tx *sql.Tx) error {
		_, err := tx.Exec(`UPDATE lead_lines SET unread = 0 WHERE id = ?`, id)
		return err
	})
}
