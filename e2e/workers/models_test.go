package workers

import (
	"context"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestTheModelAndEffortReachTheProvider(t *testing.T) {
	r := rig.Shared(t)
	for spec, want := range map[string][2]string{
		"deepseek-official/deepseek-v4-pro:max":   {"deepseek-v4-pro", "max"},
		"deepseek-official/deepseek-v4-pro:off":   {"deepseek-v4-pro", "off"},
		"deepseek-official/org/model:8b":          {"org/model:8b", "high"},
		"deepseek-official/deepseek-v4-flash:low": {"deepseek-v4-flash", "low"},
	} {
		w := r.Actor(scripted.Say("ok"))
		r.Troupe("run", "--model", spec, w.Brief).Exits(0).Warns(" model=" + spec).
			Prints("model: deepseek-official/" + want[0] + ":" + want[1] + "\n")
		rig.Equal(t, spec, [2]string{w.Last().Model, w.Last().Effort}, want)
	}
	r.Troupe("models").Exits(0).
		Prints("deepseek-official/deepseek-v4-pro efforts=off,low,high,max", "default: deepseek-official/deepseek-flash:high")
}

func TestABadModelIsRefusedBeforeAnythingStarts(t *testing.T) {
	r := rig.Shared(t)
	r.Troupe("spawn", "--model", "flash", "x").Exits(1).Warns("[invalid_model]")
	r.Troupe("spawn", "--model", "nobody/x", "x").Exits(1).Warns("[model_not_found]", "only deepseek-official")
	r.Troupe("run", "--json", "--model", "deepseek-official/deepseek-v4-pro:medium", "x").Exits(1).
		Prints(`"status":"error"`, `"model_not_found"`, "off, low, high, max")
	r.Troupe("list", "--all").Prints("no active runs")
}

func TestNoFailureReadsAsSuccess(t *testing.T) {
	r := rig.Own(t)
	r.Configure("outage: 1ms\n")
	bystander := r.Actor()
	r.Spawn("--label", "bystander", bystander.Brief)
	turn := bystander.Next()
	for cause, reply := range map[string]scripted.Reply{
		"refused the API key (HTTP 401: bad key [redacted])": scripted.Fail(401, "bad key "+rig.Key),
		"quota or balance":     scripted.Fail(402, "Insufficient Balance"),
		"HTTP 500: on fire":    scripted.Fail(500, "on fire"),
		"cut off":              {Text: "half an ans", CutOff: true},
		"was empty":            {},
		"answer was empty":     scripted.Say(" \n"),
		"could not be reached": {Text: "half an ans", Drop: true},
	} {
		w := r.Scripted(func(_ context.Context, request scripted.Request) scripted.Reply {
			if request.Step() == 0 {
				return scripted.Reply{Text: "looks fine so far", Calls: scripted.Bash("true").Calls}
			}
			return reply
		})
		r.Troupe("run", w.Brief).Exits(1).Prints("error [model_error]: ", cause, "session: ").Warns("--resume")
	}
	turn.Reply(scripted.Say("unharmed"))
	r.Troupe("wait", "bystander").Exits(0).Prints("unharmed")
}
