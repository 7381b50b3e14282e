package guard

import (
	"slices"
	"strings"

	"troupe/internal/lazy"
)

var (
	// failureLine names what failed, or says how.
	failureLine = lazy.Regexp(`(?i)\b(fail(s|ed|ure|ing)?|\w*(error|exception)|panic(ked)?|not ok|assert\w*|got|want|expected|actual|received|left|right|` +
		`not found|no such|cannot|denied|refused|undefined)\b|[✗✘✕×✖●]|^E |_test\.go:\d`)
	// otherLine tells of a test that passed, or gives totals, which new tests change.
	otherLine = lazy.Regexp(`(?i)^(ok\b|[✓✔√]|--- (pass|skip)|=== (run|pause|cont|name)|# subtest|warning\b|(compiling|checking|download\w+) )|` +
		`\b(passed|passing)\b|\.\.\. ok$|tests run: |^tests: |\d+ total`)
	// noise differs between two runs that fail alike: times, addresses, places in a file, temporary names and the numbers of tests.
	noise = lazy.Regexp(`(?i)\d[\d.]* ?([nµum]?s|sec(onds)?|min)\b|duration\w*:? [\d.]+|\d{4}[-/]\d\d[-/]\d\d\S*|0x[\da-f]+|:\d+|\b(line|pid|port|seed|goroutine)\W+\d+|` +
		`/(tmp|var/folders)/\S+|\(\d{3,}\)|^(not ok )?\d+\)?|\[ *\d+%\]|[=_-]{3,}`)
)

// Failures is what a check's output says of its failures, sorted and without what differs from run to run.
// Output in which no line reads like one stands for itself.
func Failures(output string) []string {
	var failures, others []string
	for line := range strings.Lines(colour().ReplaceAllString(output, "")) {
		line = strings.TrimSpace(line)
		if line == "" || otherLine().MatchString(line) {
			continue
		}
		if steady := strings.Join(strings.Fields(noise().ReplaceAllString(line, " ")), " "); failureLine().MatchString(line) {
			failures = append(failures, steady)
		} else {
			others = append(others, steady)
		}
	}
	if len(failures) == 0 {
		failures = others
	}
	slices.Sort(failures)
	return slices.Compact(failures)
}
