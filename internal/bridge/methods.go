package bridge

import (
	"context"
	"encoding/json"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"troupe/internal/api"
	"troupe/internal/autoteam"
	"troupe/internal/run"
	"troupe/internal/tools"
)

// params are those of every method. shims/common/bridge.mjs is the other side.
type params struct {
	// Director names the host's session, such as omp:<id>, and Dir is where its workers work.
	Director string `json:"director"`
	Dir      string `json:"dir"`

	Tool  string          `json:"tool"`
	Args  json.RawMessage `json:"args"`
	Hints api.ModelHints  `json:"hints"`

	Receipts []run.Receipt `json:"receipts"`
	WaitMs   int64         `json:"waitMs"`
	// Event and Config, the plugin's as JSON, are auto-team's.
	Event  autoteam.Event `json:"event"`
	Config string         `json:"config"`
	// Session is one that the user's DSH is about to resume.
	Session string `json:"session"`
	// ID is the request to cancel.
	ID jsonrpc2.ID `json:"id"`
}

// park is for a session that the user has switched away from. Any other method brings it back.
const park = "park"

// quitLimit bounds how long the bridge outlives a host that has quit.
const quitLimit = 30 * time.Second

var methods = map[string]func(context.Context, *director, params) (any, error){
	"open": func(ctx context.Context, s *director, _ params) (any, error) {
		if s.lead == nil {
			return nil, nil
		}
		return s.handleEvent(ctx, autoteam.Event{Kind: autoteam.EventOpen})
	},
	"lead": func(ctx context.Context, s *director, p params) (any, error) { return s.handleEvent(ctx, p.Event) },
	park:   func(context.Context, *director, params) (any, error) { return nil, nil },
	"call": func(ctx context.Context, s *director, p params) (any, error) {
		return s.session.Call(ctx, tools.Call{Tool: p.Tool, Args: p.Args, Hints: p.Hints}), nil
	},
	"take": func(ctx context.Context, s *director, _ params) (any, error) { return s.session.Take(ctx) },
	"next": func(ctx context.Context, s *director, p params) (any, error) {
		return s.session.Next(ctx, time.Duration(p.WaitMs)*time.Millisecond)
	},
	"confirm": func(ctx context.Context, s *director, p params) (any, error) {
		return nil, s.session.Confirm(context.WithoutCancel(ctx), p.Receipts)
	},
	"settle": func(ctx context.Context, s *director, p params) (any, error) {
		return nil, s.session.Settle(ctx, p.Receipts)
	},
	"owner": func(ctx context.Context, s *director, p params) (any, error) {
		return api.SessionOwner.Call(ctx, s.client, p.Session)
	},
	"warm": func(ctx context.Context, s *director, _ params) (any, error) {
		return api.Warm.Call(ctx, s.client, api.None{})
	},
	"quit": func(ctx context.Context, s *director, _ params) (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), quitLimit)
		defer cancel()
		return api.Quit.Call(ctx, s.client, api.None{})
	},
}
