package simulation

import (
	"strings"
	"testing"
	"time"
)

func TestAMachineThatSkipsTheBrokenTestSatisfiesNoGuard(t *testing.T) {
	withFleet(t, 1, func(t *testing.T, f *fleet) {
		f.others[0].skips = true
		f.warmUp()
		work := f.offer("bug", files{tests: gutted})
		f.await(work)
		equal(t, "held", work.fault != nil && work.fault.Weakened, true)
	})
}

func TestAnotherMachinesCountHidesNoSilencedTest(t *testing.T) {
	for _, mergedHere := range []bool{false, true} {
		withFleet(t, 1, func(t *testing.T, f *fleet) {
			if mergedHere {
				f.warmUp()
			}
			f.others[0].extraTests, f.noWorkers = -1, true
			f.warmUp()
			f.noWorkers = false
			work := f.offer("silencing")
			f.await(work)
			equal(t, "held", work.fault != nil && work.fault.Weakened, true)
		})
	}
}

func TestTheGuardBeginsAgainIfItsMachineIsLost(t *testing.T) {
	withFleet(t, 1, func(t *testing.T, f *fleet) {
		f.warmUp()
		first, second := f.offer("work"), f.offer("work", files{"new_test.go": "func TestNew(t *testing.T) {}"})
		time.Sleep(checkTime * 3 / 2)
		f.change(func() { f.others[0].lost = true })
		_, refused := f.await(first, second)
		equal(t, "refused", refused, nil)
		equal(t, "where it passed", f.checkedOn(second), "")
	})
}

func TestAFailureFromAheadTakesTwoPassesToClear(t *testing.T) {
	withFleet(t, 1, func(t *testing.T, f *fleet) {
		f.warmUp()
		f.others[0].flakes = 1
		_, refused := f.await(f.offer("work"), f.offer("work"))
		equal(t, "refused", refused, nil)
		equal(t, "runs here", f.runsOn(""), 3)
	})
	withFleet(t, 2, func(t *testing.T, f *fleet) {
		f.noWorkers = true
		f.warmUp()
		f.others[1].flakes = 1
		first, second := f.offer("work"), f.offer("work")
		f.change(func() { f.others[0], f.others[1] = f.others[1], f.others[0] }) // the turn takes the first that is free
		f.await(first, second)
		equal(t, "a flake is counted", strings.Contains(notesOf(second), "flake number 1"), true)
	})
}

func TestAPassIsNotRememberedIfItsCopiedFilesChangedUnderIt(t *testing.T) {
	withFleet(t, 1, func(t *testing.T, f *fleet) {
		f.here.slowness = 1
		f.warmUp()
		first, second := f.offer("work"), f.offer("work")
		f.change(func() { f.copied = "changed" })
		time.Sleep(checkTime * 3 / 2)
		f.change(func() { f.copied, f.ran = "", nil })
		f.await(first, second)
		equal(t, "it is checked again", len(f.ran) > 0, true)
	})
}
