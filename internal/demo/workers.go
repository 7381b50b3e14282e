package demo

import (
	"context"

	"troupe/internal/crew"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

// Workers has three workers at once: one mends its own mistake, one asks, and one is steered.
var Workers = Play{
	files: project, scenes: []func(context.Context, *show) error{direct, review},
	next: `troupe run "add a test for the parser and make it pass"`,
}

func direct(ctx context.Context, s *show) error {
	steered, release := context.WithCancel(ctx)
	defer release()
	s.heading("Three briefs go to three workers, who share one DSH process.")
	for _, w := range []struct {
		label, brief string
		script       scripted.Script
	}{
		{"slug", "Add slug, which makes a title fit for a URL", slugWorker},
		{"clip", "Add clip, which shortens a text", clipWorker},
		{"docs", "Describe the helpers in the README", docsWorker(steered.Done())},
	} {
		if err := s.spawn(ctx, crew.SpawnRequest{Label: w.label, Task: w.brief}, w.script); err != nil {
			return err
		}
	}
	if err := s.wait(ctx, "clip", run.NeedInput); err != nil {
		return err
	}
	if err := s.wait(ctx, "slug", run.Completed); err != nil {
		return err
	}
	s.heading("An answer continues the same session, and a running worker can be steered.")
	if err := s.answer(ctx, "clip", "Yes, end it with three dots"); err != nil {
		return err
	}
	if err := s.send(ctx, "docs", "Give an example of each"); err != nil {
		return err
	}
	release()
	if err := s.wait(ctx, "clip", run.Completed); err != nil {
		return err
	}
	return s.wait(ctx, "docs", run.Completed)
}

func review(ctx context.Context, s *show) error {
	s.heading("The work is in the repository.")
	if err := s.exec(ctx, "git", "status", "--short"); err != nil {
		return err
	}
	return s.exec(ctx, "./check")
}

func read(path string) scripted.Reply {
	return scripted.Tool("read", map[string]any{"file_path": path})
}

func edit(path, old, replacement string) scripted.Reply {
	return scripted.Tool("edit", map[string]any{"file_path": path, "old_string": old, "new_string": replacement})
}

const (
	slugTest     = `is "$(slug 'Hello, World')" hello-world` + "\n"
	carelessSlug = `slug() { printf %s "$1" | tr A-Z a-z | tr ' ' -; }` + "\n"
	helperList   = "- `clip` shortens a text.\n- `shout` puts it in capitals.\n- `slug` makes it fit for a URL.\n"
)

var slugWorker = scripted.Steps(
	scripted.Write("test/slug.sh", slugTest),
	scripted.Write("lib/slug.sh", carelessSlug),
	scripted.Bash("./check slug"),
	edit("lib/slug.sh", `tr ' ' -`, `tr -cs a-z0-9 -`),
	scripted.Bash("./check slug"),
	scripted.Say("Added slug and its test. My first try kept punctuation; the test passes now."),
)

var clipWorker = scripted.Steps(
	read("lib/shout.sh"),
	scripted.Ask("Should a clipped text show that it was cut?"),
	scripted.Write("lib/clip.sh", `clip() { [ ${#1} -le "$2" ] && echo "$1" || echo "${1:0:$2}..."; }`+"\n"),
	scripted.Write("test/clip.sh", `is "$(clip 'a long story' 6)" 'a long...'`+"\n"+`is "$(clip short 6)" short`+"\n"),
	scripted.Bash("./check clip"),
	scripted.Say("Added clip, which ends a cut text with three dots. Its test passes."),
)

// docsWorker takes its time over the first draft, until the director has steered it.
func docsWorker(steered <-chan struct{}) scripted.Script {
	steps := scripted.Steps(
		read("README.md"),
		scripted.Write("README.md", readme+"\n"+helperList),
		edit("README.md", helperList, helperList+"\n    clip 'a long story' 6   # a long...\n"+
			"    shout hello             # HELLO\n    slug 'Hello, World'     # hello-world\n"),
		scripted.Say("The README lists the three helpers, with an example of each."),
	)
	return func(ctx context.Context, r scripted.Request) scripted.Reply {
		if r.Step() == 1 {
			select {
			case <-steered:
			case <-ctx.Done():
			}
		}
		return steps(ctx, r)
	}
}
