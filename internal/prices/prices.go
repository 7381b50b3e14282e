// Package prices says what a model request costs.
package prices

import (
	"net/url"
	"strings"
	"time"

	"troupe/internal/run"
)

// Price is in dollars for a million tokens.
type Price struct {
	Input  float64 `json:"input"`
	Cached float64 `json:"cached"`
	Output float64 `json:"output"`
	// CacheWrite is for the input that the provider adds to its cache.
	CacheWrite float64 `json:"cacheWrite"`
}

// Table holds the user's prices by Key. They come before the list's, wherever a request goes.
type Table map[string]Price

// Key names a model in a Table, at any effort and in any letter case.
func Key(model run.Model) string { return strings.ToLower(model.Provider + "/" + model.Name) }

// Request is a model request that has ended.
type Request struct {
	Model run.Model
	// Endpoint is the URL that it went to, if that is known.
	Endpoint string
	Time     time.Time
	Usage    run.Usage
	// CacheWrites are part of the usage's input.
	CacheWrites int64
}

// maxCost keeps an absurd count from overflowing a sum, which would lift a budget.
const maxCost = 1e6

// Price is the request's usage with its cost. It reports false, and leaves that unknown, if there is no price.
func (t Table) Price(r Request) (run.Usage, bool) {
	u := r.Usage
	price, ok := t[Key(r.Model)]
	if !ok {
		if price, ok = listPrice(r); !ok {
			return u, false
		}
	}
	written := max(0, min(r.CacheWrites, u.Input))
	millionths := float64(u.Input-written)*price.Input + float64(written)*price.CacheWrite +
		float64(u.Cached)*price.Cached + float64(u.Output)*price.Output
	return u.Costing(run.Dollars(max(0, min(millionths/1e6, maxCost)))), true
}

// Where says where a model has a price: at one host, or with an empty host anywhere. It reports false if nowhere.
func (t Table) Where(model run.Model) (host string, _ bool) {
	if _, ok := t[Key(model)]; ok {
		return "", true
	}
	entry, ok := find(model)
	return entry.host, ok
}

// Host is that of an endpoint, or empty.
func Host(endpoint string) string {
	parsed, err := url.Parse(endpoint)
	if err != nil {
		return ""
	}
	return strings.ToLower(parsed.Hostname())
}

// listPrice goes by the host and not by the provider's name, since a gateway may charge anything for a maker's model.
func listPrice(r Request) (Price, bool) {
	entry, ok := find(r.Model)
	if !ok || entry.host != Host(r.Endpoint) {
		return Price{}, false
	}
	p := entry.price
	if entry.halved != nil && entry.halved(r.Time) {
		p = Price{p.Input / 2, p.Cached / 2, p.Output / 2, p.CacheWrite / 2}
	}
	return p, true
}
