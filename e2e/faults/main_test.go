package faults

import (
	"flag"
	"runtime"
	"strconv"
	"testing"

	"troupe/e2e/rig"
)

func TestMain(m *testing.M) {
	// The two tests that wait out real time need no core meanwhile.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2))
	rig.Main(m)
}

// early is a rig for a test that sets its clock going before all the others start, and then calls t.Parallel.
func early(t *testing.T) *rig.Rig { return rig.Own(struct{ testing.TB }{t}) }
