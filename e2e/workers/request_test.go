package workers

import (
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAFirstRequestIsSmallAndDiffersOnlyAfterThePrompt(t *testing.T) {
	first := rig.Shared(t)
	var alike []string
	for _, r := range []*rig.Rig{first, first.Project()} {
		w := r.Actor(scripted.Say("ok"))
		r.Troupe("run", w.Brief).Exits(0)
		request := w.Last()
		if len(request.Raw) > 10_000 {
			t.Errorf("the request has %d bytes", len(request.Raw))
		}
		rig.Equal(t, "the tools", strings.Join(request.Tools, " "), "ask_director bash edit glob grep job_kill job_output read write")
		rig.Lacks(t, request.System, w.Brief, r.Dir)
		rig.Contains(t, request.Messages[len(request.Messages)-1].Text, r.Dir)
		alike = append(alike, strings.Replace(strings.Replace(string(request.Raw), w.Brief, "", 1), r.Dir, "", 1))
	}
	rig.Equal(t, "the request, but for the brief and the directory", alike[1], alike[0])
}
