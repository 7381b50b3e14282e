//go:build slow

package merging

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestSixteenWorkersWhoAddALineToOneFileAllMerge(t *testing.T) {
	const count = 16
	r := rig.Own(t)
	checks := tally(r)
	r.Write("CHANGELOG.md", "# Changes\n")
	r.Write(".troupe.yaml", "check: echo >>"+checks+"\n")
	r.Commit("Log")
	var started, repairs atomic.Int32
	allStarted, tasks := make(chan struct{}), ""
	for i := range count {
		tasks += fmt.Sprintf("- task: %q\n", r.Scripted(func(ctx context.Context, request scripted.Request) scripted.Reply {
			switch {
			case request.Step() == 0:
				if started.Add(1) == count {
					close(allStarted)
				}
				select {
				case <-allStarted:
				case <-ctx.Done():
				}
				return scripted.Bash(fmt.Sprintf("echo line%d >>CHANGELOG.md", i))
			case strings.Contains(request.Since(), "These files conflict"):
				repairs.Add(1)
				return scripted.Bash(`sed -i.old '/^[<=>]/d' CHANGELOG.md; rm CHANGELOG.md.old`)
			}
			return scripted.Say("Done.")
		}).Brief)
	}
	r.Pipe(tasks, "spawn", "--file", "-").Exits(0)
	r.Troupe("wait", "--all").Exits(0).Prints("Waits to land (16)")
	r.Troupe("land").Exits(0)
	for i := range count {
		rig.Equal(t, fmt.Sprint("copies of line ", i), strings.Count(r.Read("CHANGELOG.md"), fmt.Sprintf("\nline%d\n", i)), 1)
	}
	t.Logf("%d repairs, %d runs of the check", repairs.Load(), len(r.Read(checks)))
	rig.Equal(t, "at most a repair each", repairs.Load() <= count, true)
}
