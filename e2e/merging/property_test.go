package merging

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

var seeds = flag.Int("seeds", 2, "how many random stories the property test tells")

// storyCheck fails on poison, on oil with water, and on what a conflict leaves.
const storyCheck = `test ! -e poison && { test ! -e oil || test ! -e water; } && ! grep -q '^[<=>]' shared`

// player is a worker in a story. Its token is in all that it writes.
type player struct {
	token  string
	edit   string
	after  []*player
	ending string
	mends  bool

	outcome run.Envelope
	dropped bool
}

func newPlayer(random *rand.Rand, earlier []*player) *player {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	p := &player{token: fmt.Sprintf("w%02d", len(earlier)), mends: random.IntN(4) > 0}
	p.ending = pick("fails", "is killed", "asks", "finishes", "finishes", "finishes", "finishes", "finishes", "finishes")
	p.edit = strings.ReplaceAll("echo @ >@; "+pick("true", "echo @ >>shared", "echo @ >>shared", "echo @ >poison", "echo @ >oil", "echo @ >water"), "@", p.token)
	for _, other := range earlier {
		if random.IntN(7) == 0 {
			p.after, p.edit = append(p.after, other), fmt.Sprintf("cat %s >>%s.saw; %s", other.token, p.token, p.edit)
		}
	}
	return p
}

func (p *player) script(r *rig.Rig) rig.Script {
	return func(ctx context.Context, request scripted.Request) scripted.Reply {
		switch {
		case request.Step() == 0:
			return scripted.Bash(p.edit)
		case request.Step() == 1 && p.ending == "fails":
			return scripted.Fail(401, "no")
		case request.Step() == 1 && p.ending == "asks":
			return rig.Ask("May I?")
		case request.Step() == 1 && p.ending == "is killed":
			_ = r.Command(rig.Binary, "kill", p.token).Run() // its outcome tells
			<-ctx.Done()
		case p.mends && strings.Contains(request.Since(), "could not be merged"):
			return scripted.Bash(`rm -f poison water; test ! -e oil || echo oil >oil; grep -v '^[<=>]' shared >s; mv s shared`)
		}
		return scripted.Say("Done.")
	}
}

// Whatever workers do and however they end, no work is lost, the integration branch is only ever green,
// and the user's checkout changes only in a landing.
func TestRandomStoriesKeepThePromises(t *testing.T) {
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { tellStory(rig.Shared(t), rand.New(rand.NewPCG(seed, 4))) })
	}
}

func tellStory(r *rig.Rig, random *rand.Rand) {
	t := r.T
	r.Write("shared", "start\n")
	r.Commit("Share a file")
	r.Write("README.md", "The user's draft.\n")
	r.Write("untracked", "The user's notes.\n")
	checkout := checkoutState(r)

	var players []*player
	for range 9 {
		p := newPlayer(random, players)
		args := []string{"--label", p.token, "--check", storyCheck, r.Scripted(p.script(r)).Brief}
		for _, other := range p.after {
			args = append(args, "--after", other.token)
		}
		r.Spawn(args...)
		players = append(players, p)
		if random.IntN(5) == 0 {
			rig.Equal(t, "the checkout", checkoutState(r), checkout)
			r.Git("add", r.Write("before-"+p.token, "the user's"))
			r.Git("commit", "-qm", "The user's own")
			checkout = checkoutState(r)
		}
	}
	branch := ""
	for _, p := range players {
		if p.outcome = r.Outcome(p.token); p.outcome.Status == run.NeedInput {
			r.Troupe("answer", p.token, "yes").Exits(0)
			p.outcome = r.Outcome(p.token)
		}
		if p.outcome.Merge != nil {
			branch = p.outcome.Merge.Branch
		}
		p.checkOutcome(r)
	}
	if branch != "" {
		checkEveryTip(r, branch)
	}
	for _, p := range players {
		if random.IntN(4) == 0 {
			p.dropped = r.Troupe("drop", p.token).Code == 0
		}
	}
	r.Troupe("gc").Exits(0)
	rig.Equal(t, "the checkout", checkoutState(r), checkout)

	r.Troupe("land").Exits(0)
	r.Troupe("gc").Exits(0)
	r.Start(r.Command("bash", "-c", storyCheck)).Wait().Exits(0)
	rig.Equal(t, "the user's changes", r.Git("status", "--short"), " M README.md\n?? untracked")
	reachable := strings.Fields(r.Git("log", "--all", "--format=", "--name-only"))
	for _, p := range players {
		landed := p.outcome.Status == run.Completed && !p.dropped
		rig.Equal(t, "whether "+p.token+" landed", r.Exists(p.token), landed)
		rig.Equal(t, "its line in the shared file", strings.Contains(r.Read("shared"), p.token), landed && strings.Contains(p.edit, ">>shared"))
		rig.Equal(t, "whether a ref reaches its work", slices.Contains(reachable, p.token), p.outcome.SessionID != "")
	}
}

func (p *player) checkOutcome(r *rig.Rig) {
	t, code := r.T, run.Code("")
	if p.outcome.Error != nil {
		code = p.outcome.Error.Code
	}
	t.Logf("%s: %s; %s; %s %s", p.token, p.edit, p.ending, p.outcome.Status, code)
	allowed := map[string][]run.Code{"fails": {run.ModelError}, "is killed": {run.KilledByRequest}}[p.ending]
	if allowed == nil {
		allowed = []run.Code{"", run.CheckFailed, run.MergeConflict}
	}
	if slices.ContainsFunc(p.after, func(other *player) bool { return other.outcome.Status != run.Completed }) {
		allowed = []run.Code{run.DependencyFailed}
	}
	if !slices.Contains(allowed, code) || (code == "") != (p.outcome.Merge != nil) {
		t.Fatalf("%s should end with one of %q, and be merged only without an error:\n%s", p.token, allowed, p.outcome.Text())
	}
	for _, other := range p.after {
		if code == "" {
			rig.Contains(t, r.Git("show", p.outcome.Merge.Commit+":"+p.token+".saw"), other.token)
		}
	}
}

func checkEveryTip(r *rig.Rig, branch string) {
	for tip := range strings.FieldsSeq(r.Git("reflog", "--format=%H", branch)) {
		script := fmt.Sprintf("mkdir %[1]s && git archive %[2]s | tar -xC %[1]s && cd %[1]s && %[3]s", r.Dir+"-"+tip, tip, storyCheck)
		r.Start(r.Command("bash", "-c", script)).Wait().Exits(0)
	}
}
