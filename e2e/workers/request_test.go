package workers

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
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
		rig.Equal(t, "the tools", strings.Join(request.Tools, " "), "ask_director bash edit give_up glob grep job_kill job_output read write")
		rig.Lacks(t, request.System, w.Brief, r.Dir)
		rig.Contains(t, request.Messages[len(request.Messages)-1].Text, r.Dir)
		alike = append(alike, strings.ReplaceAll(strings.Replace(string(request.Raw), w.Brief, "", 1), r.Dir, ""))
	}
	rig.Equal(t, "the request, but for the brief and the directory", alike[1], alike[0])
}

func TestCommandsDoNotInheritTheHostsTuning(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Bash(`echo "[${NODE_OPTIONS-unset} ${NODE_COMPILE_CACHE-unset} ${MALLOC_ARENA_MAX-unset}]"`), scripted.Say("ok"))
	r.Troupe("run", w.Brief).Exits(0)
	rig.Contains(t, w.Last().LastResult(), "[unset unset unset]")
}

// DSH's own search fails on a log that two directories have, so this run's success shows that it was not made.
func TestASessionIsLookedForInItsOwnDirectory(t *testing.T) {
	r := rig.Shared(t)
	w := r.Actor(scripted.Say("first"), scripted.Say("second"))
	envelope := rig.Decode[run.Envelope](r.Troupe("run", "--json", w.Brief).Exits(0))
	r.Write(r.State("dsh/sessions/elsewhere/"+envelope.SessionID+"/session.jsonl.zstd"), "")
	r.Troupe("run", "--resume", envelope.RunID, "go on").Exits(0).Prints("second")
	rig.Equal(t, "what it remembers", w.Last().Has("first"), true)
}

func TestARequestCarriesOnlyTheConversation(t *testing.T) {
	r := rig.Own(t)
	r.Configure("workerTools: full\n")
	worker, lead := r.Actor(scripted.Say("ok")), r.Actor()
	r.Troupe("run", worker.Brief).Exits(0)
	r.Background("team", lead.Brief)
	for who, request := range map[string]scripted.Request{"worker": worker.Last(), "Lead": lead.Next().Request} {
		var fields map[string]any
		rig.Must(t, json.Unmarshal(request.Raw, &fields))
		rig.Equal(t, "the fields of a "+who+"'s request", strings.Join(slices.Sorted(maps.Keys(fields)), " "),
			"max_tokens messages model output_config stream system thinking tools")
		rig.Lacks(t, strings.Join(request.Tools, " "), "working_directory")
	}
	rig.Equal(t, "all the tools", strings.Join(worker.Last().Tools, " "),
		"ask_director bash edit give_up glob grep job_kill job_list job_output read read_image skill todo_write web_fetch web_search write")
}
