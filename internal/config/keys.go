package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agnivade/levenshtein"
)

// key is one setting. Dots in its name nest it: "budget.run" is run under budget.
type key struct {
	name string
	// project allows the key in .troupe.yaml. A cloned repository must not widen a sandbox or a budget.
	project bool
	// set stores a value. The user's file goes first, so c holds what a project's value replaces or combines with.
	set func(c *Config, v value) error
}

type table []key

var keys = append(table{
	{name: "model", project: true, set: func(c *Config, v value) error { return v.model(&c.Model) }},
	{name: "check", project: true, set: func(c *Config, v value) error { return v.command(&c.Check) }},
	{name: "setup", project: true, set: func(c *Config, v value) error { return v.command(&c.Setup) }},
	{name: "copy", project: true, set: func(c *Config, v value) error { return v.list(&c.Copy, value.glob) }},
	{name: "guard", project: true, set: func(c *Config, v value) error { return v.moreGlobs(&c.Guard) }},
	{name: "editTests", project: true, set: func(c *Config, v value) error { return v.either(&c.EditTests, "true", "false") }},
	{name: "hooks", project: true, set: func(c *Config, v value) error { return v.either(&c.Hooks, "true", "false") }},
	{name: "escalate", project: true, set: func(c *Config, v value) error { return v.models(&c.Escalate) }},
	{name: "testsFirst", project: true, set: func(c *Config, v value) error { return v.either(&c.TestsFirst, "true", "false") }},
	{name: "review", project: true, set: func(c *Config, v value) error { return v.modelOrOff(&c.Review) }},
	{name: "land", project: true, set: func(c *Config, v value) error { return v.landing(&c.ManualLanding) }},
	{name: "repairs", project: true, set: func(c *Config, v value) error { return v.integer(&c.Repairs, 0) }},
	{name: "checkTimeout", project: true, set: func(c *Config, v value) error { return v.duration(&c.CommandLimit) }},
	{name: "workers", set: func(c *Config, v value) error { return v.integer(&c.Workers, 0) }},
	{name: "deadline", set: func(c *Config, v value) error { return v.duration(&c.Deadline) }},
	{name: "outage", set: func(c *Config, v value) error { return v.duration(&c.Outage) }},
	{name: "budget.run", set: func(c *Config, v value) error { return v.budget(&c.Budget.Run, &c.Budget.RunUSD) }},
	{name: "budget.day", set: func(c *Config, v value) error { return v.budget(&c.Budget.Day, &c.Budget.DayUSD) }},
	{name: "prices", set: func(c *Config, v value) error { return v.prices(&c.Prices) }},
	{name: "lease", set: func(c *Config, v value) error { return v.duration(&c.Lease) }},
	{name: "idleExit", set: func(c *Config, v value) error { return v.duration(&c.IdleExit) }},
	{name: "notify", set: func(c *Config, v value) error { return v.command(&c.Notify) }},
	{name: "sandbox", set: func(c *Config, v value) error { return v.either(&c.Sandbox, "workspace", "off") }},
	{name: "writable", set: func(c *Config, v value) error { return v.list(&c.Writable, value.writableDir) }},
	{name: "readable", set: func(c *Config, v value) error { return v.list(&c.Readable, value.readablePath) }},
	{name: "passEnv", set: func(c *Config, v value) error { return v.list(&c.PassEnv, value.variableName) }},
	{name: "workerTools", set: func(c *Config, v value) error { return v.either(&c.FullTools, "full", "lean") }},
	{name: "runtime", set: func(c *Config, v value) error { return v.either(&c.PrivateRuntime, "private", "auto") }},
	{name: "cluster", set: func(c *Config, v value) error { return v.cluster(c) }},
	{name: "machines.copy", set: func(c *Config, v value) error { return v.list(&c.Machines.Copy, value.machineName) }},
	{name: "machines.platforms", set: func(c *Config, v value) error { return v.list(&c.Machines.Platforms, value.platform) }},
	{name: "machines.lease", set: func(c *Config, v value) error { return v.durationFrom(&c.Machines.Lease, time.Second) }},
}, teamKeys...)

func (t table) names() []string {
	names := make([]string, len(t))
	for i, k := range t {
		names[i] = k.name
	}
	return names
}

func (t table) find(name string) (key, bool) {
	for _, k := range t {
		if strings.EqualFold(k.name, name) {
			return k, true
		}
	}
	return key{}, false
}

// under returns the keys nested in group.
func (t table) under(group string) table {
	prefix := strings.ToLower(group) + "."
	return slices.DeleteFunc(slices.Clone(t), func(k key) bool { return !strings.HasPrefix(strings.ToLower(k.name), prefix) })
}

// suggest gives the remedy for an unknown name: the nearest key or group, and all keys unless that one is close.
func (t table) suggest(name string) string {
	name = strings.ToLower(name)
	distance := func(candidate string) int {
		candidate = strings.ToLower(candidate)
		if len(name) > 2 && strings.Contains(candidate, name) {
			return 1
		}
		return levenshtein.ComputeDistance(name, candidate)
	}
	var candidates []string
	for _, k := range t {
		for i, r := range k.name + "." {
			if r == '.' {
				candidates = append(candidates, k.name[:i])
			}
		}
	}
	nearest := slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= 2 {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return fmt.Sprintf("the nearest is %q, and the keys are %s", nearest, strings.Join(t.names(), ", "))
}
