package chaos

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/e2e/rig"
	"troupe/internal/run"
)

// episode is one project, in which two directors see their workers through while its user goes on working.
type episode struct {
	*rig.Rig
	pulse *pulse
	// fleet is nil on one machine.
	fleet   *fleet
	shell   *shell
	mcp     *mcpClient
	workers []*worker
	// passed lists the trees that the check has passed, and written the files that workers have written on nodes.
	passed, written string
	// uncommitted is the user's own work as it must stay.
	uncommitted string
	committing  sync.Mutex
	commits     []string
}

func newEpisode(r *rig.Rig, p *pulse, f *fleet, git string, random *rand.Rand) *episode {
	e := &episode{Rig: r, pulse: p, fleet: f, shell: &shell{}, mcp: &mcpClient{lives: map[*mcp.ClientSession]*hearing{}}}
	r.T.Cleanup(func() { e.mcp.kill() })
	e.passed, e.written = e.record("passed"), e.record("written")
	lease, workers, cast := []string{"1s", "5m"}[random.IntN(2)], 4+random.IntN(8), slices.Concat(roles, loopers, []role{cheater})
	if f != nil { // this machine has a slot in one episode of four, and a looper's many steps are all alike to them
		workers, cast = workers/10, slices.Concat(roles, loopers[:1], []role{cheater})
	}
	r.Configure(fmt.Sprintf("lease: %s\nworkers: %d\nwritable: [%s]\nbudget: {day: 0}\n%s", lease, workers, records(r), f.settings()))
	e.addCheck(git)
	r.Write("shared", "everyone\n")
	r.Commit("Configure")
	r.Write("README.md", "Stashed.\n")
	r.Git("stash")
	r.Write("README.md", "Staged.\n")
	r.Git("add", "README.md")
	r.Write("README.md", "Unstaged.\n")
	r.Write("untracked", "Untracked.\n")
	e.uncommitted = e.usersWork()

	for _, role := range cast {
		w := &worker{role: role, episode: e, director: e.shell, steered: role.ending == "" && random.IntN(2) == 0}
		if !role.byShell && random.IntN(2) == 0 {
			w.director = e.mcp
		}
		for _, s := range []*signal{&w.accepted, &w.begun, &w.wrote, &w.done} {
			s.fired = make(chan struct{})
		}
		w.Actor = r.Scripted(w.reply)
		e.workers = append(e.workers, w)
	}
	return e
}

// records is a directory in which the commands of every machine may write.
func records(r *rig.Rig) string { return filepath.Join(r.Home, "records") }

// record is a new file there.
func (e *episode) record(name string) string {
	return e.Write(filepath.Join(records(e.Rig), filepath.Base(e.Dir)+"-"+name), "")
}

// play directs every worker at once. As each ends, the user commits or a director lands.
func (e *episode) play(t *testing.T) {
	var stories sync.WaitGroup
	for i, w := range e.workers {
		stories.Go(func() {
			t.Run(w.name, func(t *testing.T) {
				r := on(t, e.Rig)
				defer w.logIfFailed(r)
				w.direct(r)
				switch i % 3 {
				case 0:
					e.land(r, w.director, args{})
				case 1:
					e.commit(r, "user-"+w.name)
				}
			})
		})
	}
	stories.Wait()
	if !t.Failed() {
		t.Run("finish", func(t *testing.T) { e.finish(on(t, e.Rig)) })
	}
}

func (e *episode) commit(r *rig.Rig, file string) {
	e.committing.Lock()
	defer e.committing.Unlock()
	lock := flock.New(e.pulse.checkoutLock())
	rig.Must(r.T, lock.Lock())
	defer func() { _ = lock.Close() }()
	r.Write(file, "The user's.\n")
	r.Git("add", file)
	r.Git("commit", "-q", "-m", file, "--", file)
	e.commits = append(e.commits, r.Git("rev-parse", "HEAD"))
}

var (
	landed = regexp.MustCompile(`landed ([0-9a-f]{40}) on main`)
	// excused are the answers to a landing or a drop that faults or the other stories account for.
	excused = regexp.MustCompile(`nothing to land|only other work waits|the only work is held|still landing|still dropping|several directors|moved during every check|kept dying|owner_gone`)
)

func (e *episode) land(r *rig.Rig, d director, params args) {
	text, survived := d.call(r, "land", params)
	if match := landed.FindStringSubmatch(text); match != nil {
		promise(r.T, 4, reaches(r, "main", match[1]), "main lacks what was %s", match[0])
	} else if survived && !excused.MatchString(text) {
		r.T.Fatalf("land: %s", text)
	}
}

// finish hears out the chores that killed directors left, and lands all that is merged.
func (e *episode) finish(r *rig.Rig) {
	for range patience(r, "everything to land") {
		runs := e.runs(r)
		i := slices.IndexFunc(runs, func(listed run.Run) bool { return !listed.Settled() })
		switch {
		case i < 0:
			return
		case runs[i].Unlanded != "":
			e.land(r, e.shell, args{"runId": runs[i].ID})
		case strings.HasPrefix(runs[i].Director, "mcp:"):
			e.mcp.call(r, "wait", args{"runId": runs[i].ID})
		default:
			e.shell.call(r, "wait", args{"runId": runs[i].ID})
		}
	}
}

func (e *episode) runs(r *rig.Rig) []run.Run {
	return rig.Decode[[]run.Run](r.Troupe("list", "--all", "--json").Exits(0))
}

// patience is the tries at one step. It fails the test once they have gone on for too long.
func patience(r *rig.Rig, what string) func(func() bool) {
	return func(try func() bool) {
		for began := time.Now(); try(); {
			if time.Since(began) > 3*rig.Patience {
				r.T.Fatalf("promise 1: waited in vain for %s\n%s", what, r.Troupe("list").Stdout)
			}
		}
	}
}
