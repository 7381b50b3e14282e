package daemon

import (
	"context"
	"encoding/json"

	"troupe/internal/crew"
	"troupe/internal/run"
)

type route func(ctx context.Context, client *crew.Client, params json.RawMessage) (any, error)

type routeTable map[string]route

func newRoutes() routeTable {
	t := routeTable{}
	on(t, Spawn, (*crew.Client).Spawn)
	on(t, Wait, (*crew.Client).Wait)
	on(t, Send, (*crew.Client).Send)
	on(t, Kill, (*crew.Client).Kill)
	on(t, Logs, (*crew.Client).Logs)
	on(t, List, func(cl *crew.Client, _ context.Context, req crew.ListRequest) ([]crew.Listed, error) {
		return cl.List(req)
	})
	on(t, Usage, func(cl *crew.Client, _ context.Context, req crew.UsageRequest) (crew.UsageReport, error) {
		return cl.Usage(req)
	})
	on(t, Models, func(cl *crew.Client, ctx context.Context, _ None) (crew.Catalog, error) {
		return cl.Models(ctx)
	})
	on(t, Acknowledge, func(cl *crew.Client, _ context.Context, ids []string) (None, error) {
		return None{}, cl.Acknowledge(ids)
	})
	t.addDesk()
	t.addMerging()
	t.addTeam()
	t.addOverview()
	return t
}

func on[P, R any](t routeTable, method Method[P, R], handle func(*crew.Client, context.Context, P) (R, error)) {
	t[string(method)] = func(ctx context.Context, client *crew.Client, raw json.RawMessage) (any, error) {
		var params P
		if err := json.Unmarshal(raw, &params); err != nil {
			return nil, run.Errorf(run.InvalidRequest, "the parameters of %s do not fit: %v", method, err)
		}
		return handle(client, ctx, params)
	}
}
