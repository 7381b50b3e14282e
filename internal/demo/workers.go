package demo

import (
	"context"
	"slices"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// Workers has three workers at once. One fails the check, one asks and then meets a conflict, and one is steered.
var Workers = Demo{
	files: project, steps: []func(context.Context, *runner) error{directWorkers, land, reviewLanded},
	next: `troupe run "add a test for the parser and make it pass"`,
}

func directWorkers(ctx context.Context, s *runner) error {
	asked, goOn := context.WithCancel(ctx)
	defer goOn()
	steered, release := context.WithCancel(ctx)
	defer release()
	s.heading("Three briefs go to three workers. Each has a git worktree, and only what passes ./check is merged.")
	for _, w := range []struct {
		label, brief string
		script       scripted.Script
	}{
		{"clip", "Add clip, which shortens a text", clipWorker},
		{"slug", "Add slug, which makes a title fit for a URL", pausing(slugWorker, asked.Done())},
		{"docs", "Write a guide to the tests", pausing(docsWorker, steered.Done())},
	} {
		if err := s.spawn(ctx, api.SpawnRequest{Task: w.brief, Options: run.Options{Label: w.label, Check: "./check"}}, w.script); err != nil {
			return err
		}
	}
	if err := s.wait(ctx, "clip", run.NeedInput); err != nil {
		return err
	}
	s.heading("Work that fails the check goes back to its worker. The director is told only the outcome.")
	goOn()
	if err := s.wait(ctx, "slug", run.Completed); err != nil {
		return err
	}
	s.heading("An answer continues the same session, with the work that has merged meanwhile. The worker settles the conflict in README.md.")
	if err := s.answer(ctx, "clip", "Yes, end it with three dots"); err != nil {
		return err
	}
	if err := s.wait(ctx, "clip", run.Completed); err != nil {
		return err
	}
	s.heading("A running worker can be steered.")
	if err := s.send(ctx, "docs", "Give an example"); err != nil {
		return err
	}
	release()
	return s.wait(ctx, "docs", run.Completed)
}

func read(path string) scripted.Reply {
	return scripted.Tool("read", map[string]any{"file_path": path})
}

func edit(path, old, replacement string) scripted.Reply {
	return scripted.Tool("edit", map[string]any{"file_path": path, "old_string": old, "new_string": replacement})
}

const (
	slugLine = "- `slug` makes a title fit for a URL.\n"
	clipLine = "- `clip` shortens a text.\n"
)

// The steps that both demos have.
var (
	addSlugCarelessly = []scripted.Reply{
		scripted.Write("test/slug.sh", `is "$(slug 'Hello, World')" hello-world`+"\n"),
		scripted.Write("lib/slug.sh", `slug() { printf %s "$1" | tr A-Z a-z | tr ' ' -; }`+"\n"),
		scripted.Say("Added slug and its test."),
		read("lib/slug.sh"),
		edit("lib/slug.sh", `tr ' ' -`, `tr -cs a-z0-9 -`),
		scripted.Say("It kept punctuation, and no longer does."),
	}
	askThenAddClip = []scripted.Reply{
		scripted.Ask("Should a clipped text show that it was cut?"),
		scripted.Write("lib/clip.sh", `clip() { [ ${#1} -le "$2" ] && echo "$1" || echo "${1:0:$2}..."; }`+"\n"),
		scripted.Write("test/clip.sh", `is "$(clip 'a long story' 6)" 'a long...'`+"\n"+`is "$(clip short 6)" short`+"\n"),
		scripted.Say("Added clip, which ends a cut text with three dots."),
	}
)

func listInReadme(lines string) []scripted.Reply {
	return []scripted.Reply{read("README.md"), scripted.Write("README.md", readme+lines)}
}

func steps(parts ...[]scripted.Reply) scripted.Script {
	return scripted.Steps(slices.Concat(parts...)...)
}

func say(text string) []scripted.Reply { return []scripted.Reply{scripted.Say(text)} }

var (
	slugWorker = steps(listInReadme(slugLine), addSlugCarelessly)
	clipWorker = steps(listInReadme(clipLine), askThenAddClip[:1], listInReadme(clipLine+slugLine), askThenAddClip[1:])
)

const guide = "Each helper has a test of the same name in test/.\n"

var docsWorker = scripted.Steps(
	read("check"),
	scripted.Write("TESTING.md", guide),
	edit("TESTING.md", guide, guide+"\n    ./check shout\n"),
	scripted.Say("Wrote TESTING.md, with an example."),
)

// pausing has a worker take its time over its second step, so that the output keeps its order.
func pausing(script scripted.Script, until <-chan struct{}) scripted.Script {
	return func(ctx context.Context, r scripted.Request) scripted.Reply {
		if r.Step() == 1 {
			select {
			case <-until:
			case <-ctx.Done():
			}
		}
		return script(ctx, r)
	}
}
