// Package upgrade opens a home that a released troupe wrote.
package upgrade

import (
	"context"
	"net/http"
	"os"
	"testing"

	"github.com/gofrs/flock"

	"troupe/e2e/rig"
	"troupe/internal/scratch"
	"troupe/internal/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	fixture = "testdata/home-70e5e5b.tar.gz"
	// fixtureHome is where the fixture was made and must be opened: the store, git and DSH all hold absolute paths.
	fixtureHome = "/var/tmp/troupe-fixture"
)

// emptyHome is a rig in fixtureHome, which it holds until the test ends.
func emptyHome(t *testing.T) *rig.Rig {
	lock := flock.New(fixtureHome + ".lock")
	rig.Must(t, lock.Lock())
	rig.Must(t, os.RemoveAll(fixtureHome))
	t.Cleanup(func() {
		rig.Must(t, os.RemoveAll(fixtureHome))
		rig.Must(t, lock.Close())
	})
	return rig.At(t, fixtureHome).With("DEEPSEEK_BASE_URL", "http://127.0.0.1:0")
}

// pointAtModel names the model server in a file. A run recovers only with the variables that it had, and the port varies.
func pointAtModel(r *rig.Rig) {
	r.Write(r.State("dsh/settings.yaml"), "llm-deepseek: {baseURL: '"+r.ModelURL()+"'}\n")
}

// models go by the conversation alone, and so are the same before and after the upgrade.
type models struct {
	landed, inPlace, failing, merged, asker, dependant, interrupted, lead *rig.Actor
}

func newModels(r *rig.Rig) (m models) {
	steps := func(replies ...scripted.Reply) *rig.Actor { return r.Scripted(rig.Script(scripted.Steps(replies...))) }
	m.landed = steps(scripted.Write("landed.txt", "landed\n"), scripted.Say("Made landed.txt."), scripted.Say("I remember."))
	m.inPlace = steps(scripted.Bash("echo overwritten >notes.txt"), scripted.Say("Changed the notes."))
	m.failing = steps(scripted.Fail(http.StatusUnauthorized, "no such key"))
	m.merged = steps(scripted.Write("merged.txt", "merged\n"), scripted.Say("Made merged.txt."))
	m.asker = steps(scripted.Write("asked.txt", "asked\n"), rig.Ask("Which one?"), scripted.Say("Answered."))
	m.dependant = steps(scripted.Bash("cp asked.txt copied.txt"), scripted.Say("Copied."))
	m.interrupted = r.Actor()

	part := steps(scripted.Write("part.txt", "part\n"), scripted.Say("Made part.txt."))
	reporter := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("An update.") })
	m.lead = r.Scripted(func(_ context.Context, req scripted.Request) scripted.Reply {
		switch {
		case req.Step() == 0:
			return scripted.Tool("auto_team_score", map[string]any{
				"objective": "Build it " + reporter.Brief, "scope": 5, "parallelism": 5, "ambiguity": 5, "risk": 5, "expected_steps": 5,
			})
		case req.Step() == 1:
			return scripted.Tool("dsh_spawn", map[string]any{"task": part.Brief, "label": "part"})
		case req.Has("Finish it."):
			return scratch.LandAndComplete(req, "All done.")
		}
		return scripted.Say("Thinking.")
	})
	return m
}
