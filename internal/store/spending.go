package store

import (
	"time"

	"troupe/internal/api"
	"troupe/internal/run"
)

// A run.Usage is the same columns in every table. usageFields and usageValues are in their order.
const (
	usageColumns = `input, cached, output, estimated, priced, money`
	usageSums    = `coalesce(sum(input), 0), coalesce(sum(cached), 0), coalesce(sum(output), 0), coalesce(max(estimated), 0),
		coalesce(sum(priced), 0), coalesce(sum(money), 0)`
	// addUsage takes the values as its first parameters.
	addUsage = `input = input + ?1, cached = cached + ?2, output = output + ?3, estimated = estimated OR ?4, priced = priced + ?5, money = money + ?6`
)

func usageFields(u *run.Usage, more ...any) []any {
	return append([]any{&u.Input, &u.Cached, &u.Output, &u.Estimated, &u.Priced, &u.Money}, more...)
}

func usageValues(u run.Usage, more ...any) []any {
	return append([]any{u.Input, u.Cached, u.Output, u.Estimated, u.Priced, int64(u.Money)}, more...)
}

// Day names the local day of a time.
func Day(t time.Time) string { return t.Local().Format(time.DateOnly) }

// AddSpending counts a model request, whichever attempt made it.
func (s *Store) AddSpending(spent api.Spending) error {
	return s.write(s.quick, func(tx *database) error {
		err := tx.exec(`INSERT INTO spending (`+usageColumns+`, day, worker, model, project, label)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET label = excluded.label, `+addUsage,
			usageValues(spent.Usage, spent.Day, spent.Worker, spent.Model, spent.Project, spent.Label)...)
		if err != nil {
			return err
		}
		return tx.exec(`INSERT INTO days (`+usageColumns+`, day) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET `+addUsage,
			usageValues(spent.Usage, spent.Day)...)
	})
}

// SpentOn is all that was spent on a day.
func (s *Store) SpentOn(day string) (run.Usage, error) { return s.sum(`days WHERE day = ?`, day) }

// SpendingSince is what was spent on a day and after it, oldest first.
func (s *Store) SpendingSince(day string) ([]api.Spending, error) {
	fields := func(r *api.Spending) []any {
		return usageFields(&r.Usage, &r.Day, &r.Project, &r.Worker, &r.Label, &r.Model)
	}
	return all(s.readers, fields,
		`SELECT `+usageColumns+`, day, project, worker, label, model FROM spending WHERE day >= ? ORDER BY day, rowid`, day)
}

// SpentBy is all that was spent under one name in Spending.Worker.
func (s *Store) SpentBy(worker string) (run.Usage, error) {
	return s.sum(`spending WHERE worker = ?`, worker)
}

func (s *Store) sum(rows string, args ...any) (run.Usage, error) {
	return first(all(s.readers, func(u *run.Usage) []any { return usageFields(u) }, `SELECT `+usageSums+` FROM `+rows, args...))
}
