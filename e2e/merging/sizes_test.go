package merging

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAFirstRequestIsSmallInEveryRoleAfterALoudFailure(t *testing.T) {
	r := withTests(rig.Shared(t), "hooks: true\nrepairs: 0\n")
	r.Write("unfinished", "")
	w := r.Actor(
		scripted.Bash("echo 'seq 100000 199999; test -f right' > tests/new.sh"), scripted.Say("Written."),
		scripted.Bash("echo > wrong"), scripted.Say("Done."),
		scripted.Bash("mv wrong right"), scripted.Say("Done."),
		approve,
	)
	r.Troupe("run", "--tests-first", "--escalate", strong, "--review", strong, w.Brief).Exits(0)
	requests := w.Requests()
	for i, role := range []string{"the tests' writer", "the next worker", "the model that took over", "the reviewer"} {
		request := requests[2*i]
		t.Logf("%s: %d bytes", role, len(request.Raw))
		if len(request.Raw) > 10_000 {
			t.Errorf("the first request of %s is too large", role)
		}
		if i < 3 {
			rig.Contains(t, string(request.Raw), "commit hooks must pass")
		}
	}
	rig.Contains(t, requests[2].Since(), "199999", "FAIL tests/new.sh")
	rig.Contains(t, requests[4].Since(), "199999", "FAIL tests/new.sh")
}
