package store

import (
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

// Day names the local day of a time.
func Day(t time.Time) string { return t.Local().Format(time.DateOnly) }

// AddSpending counts the tokens of a model request, whichever attempt made it.
func (s *Store) AddSpending(spent api.Spending) error {
	u := spent.Usage
	return s.write(s.quick, func(tx *database) error {
		err := tx.exec(`INSERT INTO spending (day, worker, model, project, label, input, cached, output, estimated)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET label = excluded.label, estimated = estimated OR excluded.estimated,
			input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output`,
			spent.Day, spent.Worker, spent.Model, spent.Project, spent.Label, u.Input, u.Cached, u.Output, u.Estimated)
		if err != nil {
			return err
		}
		return tx.exec(`INSERT INTO days VALUES (?, ?) ON CONFLICT DO UPDATE SET billed = billed + excluded.billed`, spent.Day, u.Billed())
	})
}

// SpentOn is a day's tokens as budgets count them.
func (s *Store) SpentOn(day string) (int64, error) {
	return first(all(s.readers, column[int64], `SELECT coalesce(sum(billed), 0) FROM days WHERE day = ?`, day))
}

// SpendingSince is what was spent on a day and after it, oldest first.
func (s *Store) SpendingSince(day string) ([]api.Spending, error) {
	fields := func(r *api.Spending) []any {
		return []any{&r.Day, &r.Project, &r.Worker, &r.Label, &r.Model, &r.Usage.Input, &r.Usage.Cached, &r.Usage.Output, &r.Usage.Estimated}
	}
	return all(s.readers, fields,
		`SELECT day, project, worker, label, model, input, cached, output, estimated FROM spending WHERE day >= ? ORDER BY day, rowid`, day)
}

// SpentBy is all that was spent under one name in Spending.Worker.
func (s *Store) SpentBy(worker string) (run.Usage, error) {
	return first(all(s.readers, func(u *run.Usage) []any { return []any{&u.Input, &u.Cached, &u.Output, &u.Estimated} },
		`SELECT coalesce(sum(input), 0), coalesce(sum(cached), 0), coalesce(sum(output), 0), coalesce(max(estimated), 0)
		FROM spending WHERE worker = ?`, worker))
}
