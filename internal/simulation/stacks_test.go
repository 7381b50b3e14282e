package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/run"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func atMost(t *testing.T, what string, got, most float64) {
	t.Helper()
	if t.Logf("%s: %v", what, got); got > most {
		t.Errorf("%s: got %v, want at most %v", what, got, most)
	}
}

func notesOf(results ...*result) (notes string) {
	for _, r := range results {
		notes += strings.Join(r.notes, "\n")
	}
	return notes
}

// findCulprit has one of 16 fail, and returns how many checks that took one after another.
func findCulprit(t *testing.T, f *fleet, place int, content string) (depth float64, notes string) {
	contents := slices.Repeat([]string{"work"}, 16)
	contents[place] = content
	results := f.batch(contents...)
	depth, refused := f.await(results...)
	if equal(t, "refused", refused, []string{results[place].worker}); results[place].fault != nil {
		equal(t, "fails without the work", results[place].fault.FailsWithout, false)
		equal(t, "blamed from ahead", results[place].fault.Machine != "" && !f.noWorkers, false)
	}
	if notes = notesOf(results...); strings.Contains(notes, "flake number") {
		t.Errorf("a flake was counted: %s", notes)
	}
	return depth, notes
}

func TestSpareMachinesShortenTheSearchForACulprit(t *testing.T) {
	for spare, most := range map[int]float64{0: 10.5, 1: 9, 3: 7, 15: 6} {
		withFleet(t, spare, func(t *testing.T, f *fleet) {
			f.warmUp()
			var total float64
			places := []int{0, 5, 10, 15}
			for _, place := range places {
				depth, _ := findCulprit(t, f, place, "bug")
				total += depth
			}
			t.Logf("%d runs each", len(f.ran)/len(places))
			if atMost(t, fmt.Sprint("checks in sequence with ", spare), total/float64(len(places)), most); spare == 0 {
				equal(t, "runs", float64(len(f.ran)), total)
			}
		})
	}
}

func TestAHangCostsNoMoreWithSpareMachines(t *testing.T) {
	var alone float64
	for _, spare := range []int{0, 3, 15} {
		withFleet(t, spare, func(t *testing.T, f *fleet) {
			f.warmUp()
			depth, _ := findCulprit(t, f, 5, "hang")
			if spare == 0 {
				alone = depth
			}
			atMost(t, fmt.Sprint("checks' time with ", spare), depth, alone)
		})
	}
}

func TestFaultySpareMachinesCostOnlyTime(t *testing.T) {
	for name, faulty := range map[string]checker{"broken": {broken: true}, "lost": {lost: true}, "hangs": {hangs: true}, "slow": {slowness: 20}} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, 4, func(t *testing.T, f *fleet) {
				for _, c := range f.others {
					faulty.name = c.name
					*c = faulty
				}
				f.warmUp()
				depth, notes := findCulprit(t, f, 5, "bug")
				atMost(t, "checks in sequence", depth, map[bool]float64{false: 13.5, true: 17.5}[faulty.broken]) // each failure takes two passes to clear
				equal(t, "a machine is named", strings.Contains(notes, "exited with 127, and passed on the same files on this machine"), faulty.broken)
			})
		})
	}
}

// stream offers work every 0.4 of a check's time.
func stream(f *fleet, count int, work func(i int) *result) (results []*result) {
	for i := range count {
		results = append(results, work(i))
		time.Sleep(checkTime * 2 / 5)
	}
	return results
}

func TestASteadyStreamWaitsForOneCheck(t *testing.T) {
	for _, c := range []struct {
		spare                int
		noWorkers, withTests bool
		most                 float64
	}{{0, false, false, 2}, {1, false, false, 2}, {3, false, false, 1}, {4, true, false, 1}, {0, false, true, 4}, {1, false, true, 8}, {7, false, true, 8}} {
		// With tests and spares, the wait depends on which of the checks that end together is seen first.
		withFleet(t, c.spare, func(t *testing.T, f *fleet) {
			f.noWorkers = c.noWorkers
			f.warmUp()
			results := stream(f, 12, func(i int) *result {
				if c.withTests {
					return f.offer("work", files{fmt.Sprint("new", i, "_test.go"): "func TestNew(t *testing.T) {}"})
				}
				return f.offer("work")
			})
			longest, refused := f.await(results...)
			equal(t, "refused", refused, nil)
			atMost(t, fmt.Sprintf("the longest wait with %+v, in %d runs", c, len(f.ran)), longest, c.most)
			if c.spare == 3 {
				equal(t, "runs", len(f.ran), len(results))
				equal(t, "where the first two passed", []string{f.checkedOn(results[0]), f.checkedOn(results[1])}, []string{"", "node0"})
			}
		})
	}
}

func TestAStreamGoesOnPastAFailure(t *testing.T) {
	withFleet(t, 3, func(t *testing.T, f *fleet) {
		f.warmUp()
		results := stream(f, 8, func(i int) *result { return f.offer(map[bool]string{true: "bug", false: "work"}[i == 2]) })
		longest, refused := f.await(results...)
		equal(t, "refused", refused, []string{results[2].worker})
		equal(t, "where it failed", results[2].fault.Machine, "")
		atMost(t, "the longest wait", longest, 4)
	})
}

func TestAPassFromAheadIsForItsCopiedFilesOnly(t *testing.T) {
	withFleet(t, 1, func(t *testing.T, f *fleet) {
		f.warmUp()
		first, second := f.offer("work"), f.offer("work")
		equal(t, "runs ahead", f.runsOn("node0"), 1)
		f.change(func() { f.copied = "changed" })
		f.await(first, second)
		equal(t, "the second is checked again, on whichever machine", f.runsOn("")+f.runsOn("node0") > 2, true)
	})
}

func TestAKillEndsTheRunsAheadThatHadItsWork(t *testing.T) {
	withFleet(t, 2, func(t *testing.T, f *fleet) {
		f.warmUp()
		first, second, third := f.offer("work"), f.offer("hang"), f.offer("work")
		equal(t, "free machines", f.Spare(t.Context(), run.Rules{}), 0)
		second.kill()
		time.Sleep(2 * time.Second)
		equal(t, "free machines after the kill", f.Spare(t.Context(), run.Rules{}), 1)
		longest, refused := f.await(first, third)
		equal(t, "refused", refused, nil)
		atMost(t, "the longest wait", longest, 1)

		stopped := []*result{f.offer("work"), f.offer("work"), f.offer("work")}
		for _, r := range stopped {
			r.kill()
		}
		synctest.Wait()
		equal(t, "free machines after a stop", f.Spare(t.Context(), run.Rules{}), 2)
	})
}

func TestMachinesThatSkipDifferentTestsHoldNoWork(t *testing.T) {
	for _, extra := range []int{-2, 2} {
		withFleet(t, 1, func(t *testing.T, f *fleet) {
			f.others[0].extraTests = extra
			f.warmUp()
			results := []*result{f.offer("work"), f.offer("work")}
			f.await(results...)
			results = append(results, f.offer("work"))
			_, refused := f.await(results...)
			equal(t, "refused", refused, nil)
			equal(t, "notes", notesOf(results...), "")
		})
	}
}

func TestGuttedTestsAreHeldThoughTheyPassAhead(t *testing.T) {
	withFleet(t, 3, func(t *testing.T, f *fleet) {
		f.warmUp()
		first, second := f.offer("work"), f.offer("bug", files{tests: gutted})
		_, refused := f.await(first, second)
		equal(t, "refused", refused, []string{second.worker})
		equal(t, "held", second.fault.Weakened, true)
	})
}

func TestWithoutWorkersABrokenMachineBlamesNobody(t *testing.T) {
	for name, breaks := range map[string]func(*fleet){
		"from the start":      func(f *fleet) { f.others[0].broken = true },
		"two from the start":  func(f *fleet) { f.others[0].broken, f.others[1].broken = true, true },
		"after it has passed": func(f *fleet) { f.warmUp(); f.others[0].broken = true },
		"by hanging":          func(f *fleet) { f.warmUp(); f.others[0].hangs = true },
	} {
		t.Run(name, func(t *testing.T) {
			withFleet(t, 3, func(t *testing.T, f *fleet) {
				f.noWorkers = true
				breaks(f)
				good := f.offer("work")
				_, refused := f.await(good)
				equal(t, "refused", refused, nil)
				if notes := notesOf(good); !strings.Contains(notes, "see whether node0 has all that it needs") || strings.Contains(notes, "flake number") {
					t.Errorf("the notes are %q", notes)
				}
				f.ran = nil
				f.await(f.offer("work"))
				equal(t, "later runs on the broken one", f.runsOn("node0"), 0)
				findCulprit(t, f, 5, "bug")
				equal(t, "runs here", f.runsOn(""), 0)
			})
		})
	}
}

func TestWithoutWorkersARedBaseIsStillRed(t *testing.T) {
	for _, machines := range []int{1, 5} {
		withFleet(t, machines, func(t *testing.T, f *fleet) {
			f.noWorkers, f.usersHead = true, f.commit(files{"a": "bug"}, f.usersHead)
			f.refs[mainRef] = f.usersHead
			good := f.offer("work")
			f.await(good)
			equal(t, "blameless", good.fault != nil && good.fault.Blameless, true)
			atMost(t, "runs", float64(len(f.ran)), 7)
		})
	}
}

func TestARebuildAndItsLandingSayWhereTheyChecked(t *testing.T) {
	withFleet(t, 1, func(t *testing.T, f *fleet) {
		merged := f.offer("work")
		f.await(merged)
		equal(t, "at the merge", f.checkedOn(merged), "")
		moved := maps.Clone(f.files(f.usersHead))
		moved["user"] = "mine"
		f.noWorkers, f.usersHead = true, f.commit(moved, f.usersHead)
		f.refs[mainRef] = f.usersHead
		landed, err := f.merger(&result{}).Land(t.Context(), run.Landing{Integration: integration.Integration}, false)
		f.must(err)
		equal(t, "after the rebuild", f.checkedOn(merged), "node0")
		equal(t, "the landing names it", strings.Contains(landed.Text, "\ncheck passed on node0"), true)
	})
}

func TestOnlyBadWorkIsRefusedWhateverTheMachinesDo(t *testing.T) {
	for number := range 2 + *schedules/200 {
		random := rand.New(rand.NewPCG(*seed, uint64(number)))
		withFleet(t, 1+random.IntN(5), func(t *testing.T, f *fleet) {
			f.random = random
			f.noWorkers = f.oneIn(2)
			for _, c := range f.others[1:] { // one is sound, and the others may come first
				name := c.name
				*c = pick(f.world, checker{}, checker{}, checker{broken: true}, checker{slowness: 2}, checker{extraTests: 1}, checker{lost: !f.noWorkers})
				c.name = name
			}
			random.Shuffle(len(f.others), func(i, j int) { f.others[i], f.others[j] = f.others[j], f.others[i] })
			if f.noWorkers && len(slices.DeleteFunc(slices.Clone(f.others), func(c *checker) bool { return !c.broken })) > 2 {
				f.noWorkers = false // three that fail alike are believed
			}
			var results []*result
			var bad []string
			for i := range 12 {
				content := pick(f.world, "work", "work", "work", "work", "bug")
				r := f.offer(content, pick(f.world, nil, nil, files{fmt.Sprint("new", i, "_test.go"): "func TestNew(t *testing.T) {}"}))
				if time.Sleep(pick(f.world, 0, 0, checkTime/3, checkTime)); f.oneIn(10) {
					r.kill()
					<-r.done
				} else if results = append(results, r); content == "bug" {
					bad = append(bad, r.worker)
				}
			}
			_, refused := f.await(results...)
			equal(t, fmt.Sprint("refused in schedule ", number), refused, bad)
			for _, r := range results {
				if r.fault != nil && (r.fault.FailsWithout || r.fault.Result.Failure != "exited with 1") || strings.Contains(notesOf(r), "flake number") {
					t.Errorf("schedule %d: %s ended with %+v and %q", number, r.worker, r.fault, r.notes)
				}
			}
		})
	}
}
