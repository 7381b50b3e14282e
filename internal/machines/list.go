package machines

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/config"
)

const (
	// listWait lets the nodes of a daemon that has just started arrive.
	listWait = 5 * time.Second
	// addWait is for a node that has just been proved.
	addWait = 2 * time.Minute
)

// List describes the nodes, and fails with what keeps them all away. It waits a little for those that are
// connecting, or longer for the one that await names.
func (m *Manager) List(ctx context.Context, cfg config.Config, caller api.Caller, await string) ([]api.Machine, error) {
	b, err := m.follow(cfg, caller)
	if b == nil {
		return nil, err
	}
	limit := listWait
	if await != "" {
		limit = addWait
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if home, _ := b.await(); home != nil && b.url != "" {
		select {
		case <-home.Settled():
		case <-ctx.Done():
		}
	}
	for {
		changed := m.changed.Next()
		nodes, err := b.describe()
		if err != nil || !slices.ContainsFunc(nodes, func(n api.Machine) bool {
			return n.State == api.MachineConnecting && (await == "" || n.Name == await)
		}) {
			return nodes, err
		}
		select {
		case <-changed:
		case <-time.After(250 * time.Millisecond): // a node that takes another's place is no change of the Home's
		case <-ctx.Done():
			return nodes, nil
		}
	}
}

func (b *broker) describe() (nodes []api.Machine, _ error) {
	home, err := b.look()
	var heard []cluster.Status
	if home != nil {
		heard, err = home.Nodes(), cmp.Or(err, home.Unreachable())
	}
	if b.url != "" {
		for _, status := range heard {
			nodes = append(nodes, describeNode(status))
		}
	}
	for _, r := range b.wanted() {
		var status cluster.Status
		if i := slices.IndexFunc(heard, func(s cluster.Status) bool { return s.Name == r.Name }); i >= 0 {
			status = heard[i]
		}
		nodes = append(nodes, describeAdded(r, b.keeperOf(r), status))
	}
	slices.SortFunc(nodes, func(a, b api.Machine) int { return strings.Compare(a.Name, b.Name) })
	return nodes, err
}

func describeNode(s cluster.Status) api.Machine {
	node := api.Machine{Name: s.Name, Platform: s.Platform, Slots: s.Slots, State: api.MachineAbsent}
	if s.Present {
		node.State, node.Busy, node.Problem = api.MachinePresent, s.Busy, s.Problem
	}
	return node
}

// describeAdded trusts the keeper first, which knows at once when ssh ends.
func describeAdded(r Record, k keeperState, s cluster.Status) api.Machine {
	node := api.Machine{Name: r.Name, Platform: r.Platform, Slots: cmp.Or(r.Slots, s.Slots), State: api.MachineConnecting, Problem: k.doing}
	if k.failure != "" {
		node.State, node.Problem = api.MachineAbsent, k.failure
	} else if !k.since.IsZero() && s.Seen.After(k.since) {
		node = describeNode(s)
	}
	node.Host = r.Host
	return node
}
