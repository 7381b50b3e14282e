// Package bench measures troupe's overhead beside its peers. Run it with scripts/bench.
package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"troupe/e2e/rig"
)

var (
	tableFile = flag.String("table", "", "the file to write the results to")
	rowNames  = flag.String("rows", "", "the rows to measure, separated by spaces; all if empty")
)

var rows = []struct {
	name    string
	measure func(*testing.B, *table)
}{
	{"spawn", spawnFromShell},
	{"director", spawnFromDirector},
	{"cold", coldStart},
	{"job", smallJob},
	{"request", requestSizes},
	{"memory", sixteenLive},
	{"crowd", crowdLive},
	{"worktree", readyWorktree},
	{"ready", readyWithInstall},
	{"installs", installCounts},
	{"crates", crateBuilds},
	{"disk", idleDisk},
	{"checks", checkRuns},
	{"history", longHistory},
	{"soak", manyRuns},
	{"shells", differingShells},
	{"chain", longChain},
	{"busy", busyWorkers},
	{"go", realGo},
	{"typescript", realTypeScript},
	{"nodes", fourNodes},
	{"remote", remoteDispatch},
	{"fleet", largeFleet},
}

func TestMain(m *testing.M) {
	if flag.Parse(); *tableFile != "" {
		rig.Main(m)
	}
}

func BenchmarkOverhead(b *testing.B) {
	var names []string
	for _, row := range rows {
		names = append(names, row.name)
	}
	chosen := strings.Fields(*rowNames)
	for _, name := range chosen {
		if !slices.Contains(names, name) {
			b.Fatalf("there is no row %q; the rows are: %s", name, strings.Join(names, " "))
		}
	}
	t := newTable(b)
	for _, row := range rows {
		if len(chosen) > 0 && !slices.Contains(chosen, row.name) {
			continue
		}
		t.row = row.name
		if !b.Run(row.name, func(b *testing.B) { row.measure(b, t) }) {
			t.add("**the measurement failed**", "", "", "", "", missed)
		}
		rig.Must(b, os.WriteFile(*tableFile, fmt.Append(nil, t), 0o600))
	}
}
