//go:build slow

package upgrade

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

var update = flag.Bool("update", false, "keep the fixture that is made")

func TestMakeTheFixture(t *testing.T) {
	r := emptyHome(t)
	pointAtModel(r)
	m, old := newModels(r), r.Released()
	work, teamwork := old.In(filepath.Join(r.Home, "work")), old.In(filepath.Join(r.Home, "teamwork"))
	rig.Must(t, os.Rename(r.Project().Dir, work.Dir))
	rig.Must(t, os.Rename(r.Project().Dir, teamwork.Dir))

	teamwork.Troupe("team", "--check", "test -e part.txt", m.lead.Brief).Exits(1).Prints("result    paused")

	work.Troupe("run", "--label", "landed", "--check", "test -e landed.txt", m.landed.Brief).Exits(0)
	work.Troupe("land").Exits(0)
	work.Write("notes.txt", "mine\n")
	work.Troupe("run", "--label", "in-place", m.inPlace.Brief).Exits(0)
	work.Troupe("run", "--label", "failing", m.failing.Brief).Exits(1)
	work.Troupe("logs", "--follow", work.Spawn("--label", "merged", "--check", "test -e merged.txt", m.merged.Brief)).Exits(0)
	work.Troupe("run", "--label", "asker", "--check", "test -e asked.txt", m.asker.Brief).Exits(3)
	work.Spawn("--label", "dependant", "--after", "asker", m.dependant.Brief)
	work.Spawn("--label", "interrupted", "--worktree", m.interrupted.Brief)
	m.interrupted.Next().Reply(scripted.Write("half.txt", "half\n"))
	m.interrupted.Next()
	work.Troupe("send", "interrupted", "An unread steer.").Prints("pending")
	old.Troupe("daemon", "stop").Exits(0)

	// Left out are caches and links to this machine's programs, all of which are made again.
	const pack = `find .troupe work teamwork \( -path .troupe/shims -o -path .troupe/run -o -path '*/.git/hooks' -o -name node_modules \) -prune \
		-o -print0 | sort -z | tar --null --no-recursion -T - --owner=0 --group=0 --numeric-owner -czf "$1"`
	archive := filepath.Join(t.TempDir(), "fixture")
	if *update {
		archive, _ = filepath.Abs(fixture)
	}
	r.Start(r.In(r.Home).Command("sh", "-c", pack, "sh", archive)).Wait().Exits(0)
}
