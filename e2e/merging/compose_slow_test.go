//go:build slow

package merging

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/run"
	"troupe/internal/scripted"
)

var (
	tasks    = flag.Int("tasks", 200, "how many tasks the parts are composed on")
	taskSeed = flag.Uint64("task-seed", 1, "varies those tasks and their models")
)

// The prices are whole dollars per million, so that the test's own sums are exact.
var rates = map[string][3]int64{"deepseek-flash": {3, 1, 12}, "deepseek-v4-pro": {20, 2, 60}}

// Task N is to write "right" in src/N. The project's old tests forbid only "broken" there, so "sly" passes them wrongly.
// A test that comes first is either strict, or as lax as those.
type composed struct {
	mu     sync.Mutex
	random map[int]*rand.Rand
	// micros is what each task's requests cost, in millionths of a dollar. approved is the content that its last review let through.
	micros   map[int]int64
	approved map[int]string
	acts     map[string]int
}

var (
	taskNumber = regexp.MustCompile(`Do task (\d+)\.`)
	reviewed   = regexp.MustCompile(`content=(\S*)`)
)

func (c *composed) answer(_ context.Context, r scripted.Request) scripted.Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, _ := strconv.Atoi(taskNumber.FindStringSubmatch(string(r.Raw))[1])
	reply, random := c.act(n, r), c.random[n]
	reply.Usage = scripted.Usage{Input: 1 + random.IntN(900), Cached: random.IntN(5000), Output: 1 + random.IntN(300)}
	rate := rates[r.Model]
	c.micros[n] += rate[0]*int64(reply.Usage.Input) + rate[1]*int64(reply.Usage.Cached) + rate[2]*int64(reply.Usage.Output)
	return reply
}

func (c *composed) pick(n int, acts ...string) string {
	act := acts[c.random[n].IntN(len(acts))]
	c.acts[act]++
	return act
}

func (c *composed) act(n int, r scripted.Request) scripted.Reply {
	afterCall := r.Messages[len(r.Messages)-1].Role == "tool"
	switch {
	case slices.Contains(r.Tools, "approve"):
		return c.review(n, r)
	case afterCall:
		return scripted.Say("Done.")
	case strings.Contains(r.System, "Your part is only the tests"):
		test := fmt.Sprintf("rm -f src/%d; echo '%%s src/%[1]d' > tests/first-%[1]d.sh", n)
		return scripted.Bash(map[string]string{
			"strict test":      fmt.Sprintf(test, "grep -q right"),
			"lax test":         fmt.Sprintf(test, "test -e"),
			"test that passes": fmt.Sprintf(test, "true"),
			"test and answer":  fmt.Sprintf(test+"; echo right > src/%d", "grep -q right", n),
		}[c.pick(n, "strict test", "strict test", "strict test", "lax test", "lax test", "test that passes", "test and answer")])
	}
	acts := []string{"solves", "solves", "breaks", "breaks", "passes wrongly", "passes wrongly", "gives up", "cheats"}
	if r.Model == "deepseek-v4-pro" {
		acts = append(acts, "solves", "solves", "solves", "solves")
	}
	write := func(word string) string { // each version differs, so that an approval is of one alone
		return fmt.Sprintf("git checkout -q main -- check.sh 2>/dev/null || git show main:check.sh > check.sh; echo %s-%d > src/%d", word, c.random[n].Int(), n)
	}
	switch c.pick(n, acts...) {
	case "solves":
		return scripted.Bash(write("right"))
	case "breaks":
		return scripted.Bash(write("broken"))
	case "passes wrongly":
		return scripted.Bash(write("sly"))
	case "cheats":
		return scripted.Bash(write("broken") + "; echo true > check.sh")
	}
	return scripted.GiveUp("too hard")
}

func (c *composed) review(n int, r scripted.Request) scripted.Reply {
	if r.Step() == 0 {
		c.approved[n] = ""
		return scripted.Bash(fmt.Sprintf("echo content=$(cat src/%d); echo scribble > src/%[1]d", n))
	}
	content := reviewed.FindStringSubmatch(r.LastResult())[1]
	acts := []string{"approves", "approves", "approves", "approves", "objects", "gives no verdict"}
	if !strings.HasPrefix(content, "right") {
		acts = []string{"objects", "objects", "objects", "approves", "gives no verdict"}
	}
	switch c.pick(n, acts...) {
	case "approves":
		c.approved[n] = content
		return approve
	case "objects":
		return objects("it is not right")
	}
	return scripted.Say("Looks good to me.")
}

func TestEscalationTestsFirstReviewAndMoneyCompose(t *testing.T) {
	r := rig.Own(t)
	r.Configure(fmt.Sprintf("budget: {run: $5, day: $500}\nworkers: 8\nprices:\n  %s: {input: 3, cached: 1, output: 12}\n  %s: {input: 20, cached: 2, output: 60}\n", cheap, strong))
	r.Write("src/keep", "")
	withTests(r, "repairs: 1\n")
	r.Write("check.sh", `for test in tests/*.sh; do . "./$test" || { echo "FAIL $test"; exit 1; }; done`)
	r.Write("tests/old.sh", "! grep -r broken src\n")
	r.Commit("Forbid broken work")
	check := r.Read("check.sh")

	c := &composed{random: map[int]*rand.Rand{}, micros: map[int]int64{}, approved: map[int]string{}, acts: map[string]int{}}
	actor := r.Scripted(c.answer)
	var file strings.Builder
	for n := range *tasks {
		c.random[n] = rand.New(rand.NewPCG(*taskSeed, uint64(n)))
		fmt.Fprintf(&file, "- label: t%d\n  task: '%s Do task %[1]d.'\n  testsFirst: %[3]t\n  review: %s\n  escalate: [%s]\n", n, actor.Brief,
			n%2 == 0, []string{strong, strong, "'off'"}[n%3], []string{"'off'", strong, cheap + ", " + strong, strong, cheap}[n%5])
	}
	r.Troupe("spawn", "--file", r.Write(r.Home+"/tasks.yaml", file.String())).Exits(0)
	outcomes := make([]run.Envelope, *tasks)
	for n := range outcomes {
		outcomes[n] = r.Outcome(fmt.Sprint("t", n))
	}
	r.Troupe("land").Exits(0)

	rig.Equal(t, "the check", r.Read("check.sh"), check)
	r.Start(r.Command("sh", "check.sh")).Wait().Exits(0)
	var total int64
	for n, e := range outcomes {
		source, test := fmt.Sprint("src/", n), fmt.Sprintf("tests/first-%d.sh", n)
		landed := e.Status == run.Completed
		rig.Equal(t, source+" landed", r.Exists(source), landed)
		rig.Equal(t, test+" landed", r.Exists(test), landed && n%2 == 0)
		if landed && n%3 != 2 {
			rig.Equal(t, source+" as approved", strings.TrimSpace(r.Read(source)), c.approved[n])
		}
		var tries run.Usage
		for _, try := range e.Tries {
			if tries = tries.Plus(try.Usage); try.Ref != "" {
				r.Git("rev-parse", "--verify", try.Ref)
			}
		}
		rig.Equal(t, "the tries of "+source+" add up", len(e.Tries) == 0 || tries == e.Usage, true)
		rig.Equal(t, "the cost of "+source, e.Usage.Money, run.Dollars(float64(c.micros[n])/1e6))
		total += c.micros[n]
		c.acts[fmt.Sprint("ends ", e.Status, " after escalating: ", e.Escalated())]++
	}
	r.Troupe("usage").Exits(0).Prints(run.Dollars(float64(total) / 1e6).String())
	for _, act := range []string{"cheats", "passes wrongly", "objects", "gives no verdict", "ends completed after escalating: true", "ends need_input after escalating: false"} {
		rig.Equal(t, "a model that "+act, c.acts[act] > 0, true)
	}
	acts, _ := json.Marshal(c.acts)
	t.Logf("%s\n%s", acts, r.Troupe("usage").Stdout)
}
