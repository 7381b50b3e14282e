package demo

import (
	"context"
	"fmt"
	"slices"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

const cheap, strong = "deepseek-official/deepseek-flash", "deepseek-official/deepseek-v4-pro"

// Escalate has one run go through tests written first, an escalation and a review.
var Escalate = Demo{
	files: project, steps: []func(context.Context, *runner) error{escalate, land},
	settings: fmt.Sprintf("prices:\n  %s: {input: 0.3, cached: 0.006, output: 1.2}\n  %s: {input: 1.32, cached: 0.044, output: 3.96}\n", cheap, strong),
	next:     "troupe run --escalate " + strong + ` "fix the parser's handling of empty input"`,
}

func escalate(ctx context.Context, s *runner) error {
	const brief = "Add slug, which makes a title fit for a URL"
	s.heading("A cheap model writes the tests, and another session of it the code. If that fails, a stronger model takes over, and a reviewer must approve.")
	s.script(brief, slugTeam)
	s.command(ctx, fmt.Sprintf("troupe spawn --label slug --check ./check --tests-first \\\n    --escalate %s --review %[1]s \\\n    %q", strong, brief))
	options := run.Options{Label: "slug", ModelSpec: cheap, Check: "./check", TestsFirst: new(true), Escalate: []string{strong}, Review: strong}
	if err := s.start(ctx, api.SpawnRequest{Task: brief, Options: options}); err != nil {
		return err
	}
	if err := s.wait(ctx, "slug", run.Completed); err != nil {
		return err
	}
	s.heading("The director heard once, and was told what each try would have cost: here the tokens are a guess from the script's length.")
	return nil
}

// slugTeam tells its sessions apart as a model would, by what each is given.
func slugTeam(ctx context.Context, r scripted.Request) scripted.Reply {
	switch reviews := slices.Contains(r.Tools, "approve"); {
	case reviews && r.Has("An earlier version"):
		return scripted.Steps(scripted.Bash("./check slug"), scripted.Tool("approve", map[string]any{}))(ctx, r)
	case reviews:
		return scripted.Steps(
			scripted.Bash(`. lib/slug.sh; slug 'Really?'`),
			scripted.Tool("object", map[string]any{"objections": "slug 'Really?' ends in a hyphen"}),
		)(ctx, r)
	case r.Has("You take over"):
		return scripted.Steps(
			read("lib/slug.sh"),
			edit("lib/slug.sh", `tr ' ' -`, `tr -cs a-z0-9 -`),
			scripted.Say("Added slug, which turns each run of other characters into one hyphen."),
			read("lib/slug.sh"),
			edit("lib/slug.sh", `a-z0-9 -`, `a-z0-9 - | sed 's/^-//; s/-$//'`),
			scripted.Say("It no longer starts or ends with one."),
		)(ctx, r)
	case r.Has("has written tests"):
		return scripted.Steps(addSlugCarelessly[1], scripted.Say("Added slug."), scripted.GiveUp("I cannot get rid of the comma"))(ctx, r)
	}
	return scripted.Steps(addSlugCarelessly[0], scripted.Say("Wrote a test that calls `slug TITLE`."))(ctx, r)
}
