package agent

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"troupe/internal/api"
	"troupe/internal/dsh"
	"troupe/internal/prices"
	"troupe/internal/run"
	"troupe/internal/store"
	"troupe/internal/throttle"
)

// Account is whose model requests are counted, and where they go.
type Account struct {
	Store      *store.Store
	Providers  *throttle.Providers
	Transcript *Transcript
	// Fingerprint tells which accounts share a provider's limits and outages.
	Fingerprint string
	// Spender has the project, worker and label to count under.
	Spender api.Spending
	// Prices are the user's.
	Prices prices.Table
	// Ping sends a tiny request that belongs to no conversation.
	Ping func(context.Context, run.Model) (dsh.Exchange, error)
	// Served is told of a conversation's first request that succeeds.
	Served func(run.Model)
}

// Throttle is that of the model's provider.
func (a Account) Throttle(model run.Model) *throttle.Throttle {
	return a.Providers.Of(a.Fingerprint, model.Provider)
}

// Pinger finds out whether the provider serves the model. Its tokens count for the day, and not for the run.
func (a Account) Pinger(model run.Model) throttle.Ping {
	return func(ctx context.Context) throttle.Result {
		x, err := a.Ping(ctx, model)
		if err != nil {
			slog.Info("ping a provider", "provider", model.Provider, "error", a.Transcript.Redact(err.Error()))
			return throttle.Result{Kind: throttle.Broken}
		}
		x.Usage, _ = a.price(model, x)
		return a.settle(model, x)
	}
}

// price is what a request cost, at the price of this moment. It reports whether there is one.
func (a Account) price(model run.Model, x dsh.Exchange) (run.Usage, bool) {
	return a.Prices.Price(prices.Request{Model: model, Endpoint: x.Wire.Endpoint, Time: time.Now(), Usage: x.Cost(), CacheWrites: x.Wire.CacheWrites})
}

// settle stores what a priced request cost and whether its endpoint works, and classes it.
func (a Account) settle(model run.Model, x dsh.Exchange) throttle.Result {
	if cost := x.Cost(); cost != (run.Usage{}) {
		spent := a.Spender
		spent.Day, spent.Model, spent.Usage = store.Day(time.Now()), model.Provider+"/"+model.Name, cost
		a.Transcript.saved(a.Store.AddSpending(spent))
	}
	endpoint := cmp.Or(x.Wire.Endpoint, a.Fingerprint+model.Provider)
	known, _ := a.Store.HasServed(endpoint) // a store that cannot say stops the run at its next write
	result := x.Result(known)
	// Only a provider says that it is busy, so that proves the address too.
	if answered := x.Wire.Received > 0 || result.Kind == throttle.Limited || result.Kind == throttle.Down; !known && answered {
		a.Transcript.saved(a.Store.MarkServed(endpoint))
	}
	result.Cause = a.Transcript.Redact(result.Cause)
	return result
}
