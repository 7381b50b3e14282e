package store

import (
	"database/sql"
	"errors"
	"time"

	"troupe/internal/run"
)

// Spending is what one worker spent on one model in one day.
type Spending struct {
	Day     string    `json:"day"`
	Project string    `json:"project"`
	Worker  string    `json:"worker"`
	Label   string    `json:"label"`
	Model   string    `json:"model"`
	Usage   run.Usage `json:"usage"`
}

// Day names the local day of a time.
func Day(t time.Time) string { return t.Local().Format(time.DateOnly) }

// AddSpending counts the tokens of a model request.
func (s *Store) AddSpending(spent Spending) error {
	u := spent.Usage
	return s.write(s.quick, func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO spending (day, worker, model, project, label, input, cached, output)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET label = excluded.label,
			input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output`,
			spent.Day, spent.Worker, spent.Model, spent.Project, spent.Label, u.Input, u.Cached, u.Output)
		if err != nil {
			return err
		}
		_, err = tx.Exec(`INSERT INTO days VALUES (?, ?) ON CONFLICT DO UPDATE SET billed = billed + excluded.billed`,
			spent.Day, u.Billed())
		return err
	})
}

// SpentOn is a day's tokens as budgets count them.
func (s *Store) SpentOn(day string) (billed int64, err error) {
	err = s.readers.QueryRow(`SELECT billed FROM days WHERE day = ?`, day).Scan(&billed)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return billed, err
}

// SpendingSince is what was spent on a day and after it, oldest first.
func (s *Store) SpendingSince(day string) ([]Spending, error) {
	scan := func(rows *sql.Rows) (Spending, error) {
		var r Spending
		err := rows.Scan(&r.Day, &r.Project, &r.Worker, &r.Label, &r.Model, &r.Usage.Input, &r.Usage.Cached, &r.Usage.Output)
		return r, err
	}
	return all(s.readers, scan, `SELECT day, project, worker, label, model, input, cached, output
		FROM spending WHERE day >= ? ORDER BY day, rowid`, day)
}

// SpentBy is all that was spent under one name in Spending.Worker.
func (s *Store) SpentBy(worker string) (u run.Usage, err error) {
	err = s.readers.QueryRow(`SELECT coalesce(sum(input), 0), coalesce(sum(cached), 0), coalesce(sum(output), 0)
		FROM spending WHERE worker = ?`, worker).Scan(&u.Input, &u.Cached, &u.Output)
	return u, err
}
