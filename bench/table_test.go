package bench

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/load"
	"github.com/shirou/gopsutil/v4/mem"

	"troupe/e2e/rig"
	"troupe/internal/pinned"
)

const (
	met    = "yes"
	missed = "**no**"
)

// series is the samples of one measure.
type series struct {
	unit    string
	samples []float64
}

func times(samples []time.Duration) series {
	s := series{unit: "ms"}
	for _, d := range samples {
		s.samples = append(s.samples, d.Seconds()*1000)
	}
	return s
}

func kilobytes(bytes int) series { return series{"KB", []float64{float64(bytes) / 1000}} }

func mebibytes(bytes ...int) series {
	s := series{unit: "MiB"}
	for _, n := range bytes {
		s.samples = append(s.samples, float64(n)/(1<<20))
	}
	return s
}

func (s series) quantile(q float64) float64 {
	sorted := slices.Sorted(slices.Values(s.samples))
	at := q * float64(len(sorted)-1)
	below := int(at)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (at-float64(below))*(sorted[above]-sorted[below])
}

func (s series) median() float64 { return s.quantile(0.5) }

func (s series) String() string {
	text := figure(s.median()) + " " + s.unit
	if len(s.samples) > 1 {
		text += fmt.Sprintf(" (%s–%s)", figure(s.quantile(0.25)), figure(s.quantile(0.75)))
	}
	return text
}

func figure(n float64) string {
	if n < 100 {
		return fmt.Sprintf("%.1f", n)
	}
	return fmt.Sprintf("%.0f", n)
}

func fraction(ratio float64) string {
	if ratio < 0.2 {
		return fmt.Sprintf("1/%.0f", 1/ratio)
	}
	return fmt.Sprintf("%.2f", ratio)
}

// table is the results, in Markdown.
type table struct {
	strings.Builder
	// row is the name by which scripts/bench knows the lines being added.
	row string
}

func newTable(b *testing.B) *table {
	processors, err := cpu.Info()
	rig.Must(b, err)
	memory, err := mem.VirtualMemory()
	rig.Must(b, err)
	busy, err := load.Avg()
	rig.Must(b, err)
	t := &table{}
	fmt.Fprintf(t, "%s, %d cores, %.0f GiB, %s/%s, load %.1f at the start. DSH %s, %s.\n\n", processors[0].ModelName,
		runtime.NumCPU(), float64(memory.Total)/(1<<30), runtime.GOOS, runtime.GOARCH, busy.Load1, pinned.Version, runtime.Version())
	t.WriteString("| Row | Measure | troupe | Beside | Ratio | Target | Met |\n" + strings.Repeat("| --- ", 7) + "|\n")
	return t
}

func (t *table) add(cells ...string) {
	line := fmt.Sprintf("| `%s` | %s |\n", t.row, strings.Join(cells, " | "))
	t.WriteString(line)
	fmt.Fprint(os.Stderr, line)
}

// target is a bound on our median, or on its ratio to the peer's. The zero value is none.
type target struct {
	text string
	met  func(ours, ratio float64) bool
}

func ratioAtMost(bound float64) target {
	return target{"≤ " + fraction(bound), func(_, ratio float64) bool { return ratio <= bound }}
}

func atMost(bound float64, unit string) target {
	return target{fmt.Sprintf("≤ %g %s", bound, unit), func(ours, _ float64) bool { return ours <= bound }}
}

func (t *table) compare(measure string, ours series, peer string, theirs series, goal target) {
	ratio, verdict := ours.median()/theirs.median(), ""
	if goal.met != nil {
		verdict = verdictOf(goal.met(ours.median(), ratio))
	}
	t.add(measure, ours.String(), fmt.Sprintf("%s: %s", peer, theirs), fraction(ratio), goal.text, verdict)
}

func verdictOf(ok bool) string {
	if ok {
		return met
	}
	return missed
}
