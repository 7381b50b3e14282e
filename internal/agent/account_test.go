package agent

import (
	"context"
	"errors"
	"testing"
	"time"

	"troupe/internal/dsh"
	"troupe/internal/prices"
	"troupe/internal/run"
	"troupe/internal/store"
)

func TestEachRequestIsPricedByItsOwnModel(t *testing.T) {
	m, _ := meters(t)()
	cheap, dear := run.Model{Provider: "p", Name: "cheap"}, run.Model{Provider: "p", Name: "dear"}
	m.account.Prices = prices.Table{"p/cheap": {Output: 1}, "p/dear": {Output: 10}}
	million := run.Usage{Output: 1e6}
	for _, model := range []run.Model{cheap, dear, {Provider: "p", Name: "other"}} {
		m.Spent(m.Priced(dsh.Event{Kind: dsh.EventUsage, Model: model, Usage: million}))
	}
	m.account.Ping = func(context.Context, run.Model) (dsh.Exchange, error) { return dsh.Exchange{Usage: million}, nil }
	m.account.Pinger(cheap)(t.Context())

	rows, err := m.account.Store.SpendingSince(store.Day(time.Now().AddDate(0, 0, -1)))
	spent := map[string]run.Usage{}
	for _, row := range rows {
		spent[row.Model] = spent[row.Model].Plus(row.Usage)
	}
	for model, want := range map[string]string{"p/cheap": "$2.00", "p/dear": "$10.00", "p/other": "unknown"} {
		if got := spent[model].Cost(); got != want {
			t.Errorf("%s cost %s (%v), want %s", model, got, err, want)
		}
	}
}

func TestUnderABudgetInDollarsNoRequestGoesUnpriced(t *testing.T) {
	m, _ := meters(t)()
	var refused []string
	m.limits.Unpriced = func(model run.Model, host string) error { return errors.New(model.Name + "@" + host) }
	m.limits.Fail = func(err error) { refused = append(refused, err.Error()) }
	admit := func(model run.Model) any {
		replies := make(chan any, 1)
		m.Admit(dsh.Event{Model: model, Reply: func(reply any, _ error) { replies <- reply }})
		return <-replies
	}
	admit(run.Model{Name: "other"})
	flash := run.Model{Name: "deepseek-flash"}
	for _, wire := range []dsh.Wire{{Endpoint: "https://api.deepseek.com/v1"}, {Endpoint: "https://gateway.example/v1"}, {}} {
		if got := admit(flash); got != (dsh.Admitted{Host: "api.deepseek.com"}) {
			t.Errorf("admitted with %+v", got)
		}
		m.Spent(m.Priced(dsh.Event{Kind: dsh.EventUsage, Model: flash, Usage: run.Usage{Output: 1}, Wire: wire}))
	}
	if len(refused) != 3 || refused[0] != "other@" || refused[1] != "deepseek-flash@gateway.example" || refused[2] != "deepseek-flash@" {
		t.Errorf("refused %v", refused)
	}
}
