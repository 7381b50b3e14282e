package guard

import (
	"regexp"
	"strconv"
	"strings"

	"troupe/internal/lazy"
)

// Count is what a test runner reports. The zero value is of a check that reports nothing.
type Count struct {
	Passed, Failed, Skipped int
	// Reported is set if there is a summary, even of no tests.
	Reported bool
	// Unknown is set if part of the output is missing, and may have had figures.
	Unknown bool
	// None is set if the runner says that it found no test to run.
	None bool
}

// Ran is how many tests had a verdict.
func (c Count) Ran() int { return c.Passed + c.Failed }

// LacksAModule reports whether a check's output tells of an import that was not found.
func LacksAModule(output string) bool { return noModule().MatchString(output) }

var (
	colour = lazy.Regexp(`\x1b\[[\d;]*m`)

	// Each of these matches a line with words and figures: pytest's, cargo's, Jest's, Vitest's, Mocha's and Bun's.
	summary = lazy.Regexp(`(?m)^(=* ?(no tests ran |(\d+ \w+,? )+)in [\d.]+s.*|test result: .*|Tests: .*\d+ total| +Tests  .*| +\d+ (passing|pending|failing|pass|skip|fail)\b.*)$`)
	figure  = lazy.Regexp(`(\d+) (\w+)`)
	// The figure follows the word in Node's, and Maven and unittest give a total.
	nodeSummary     = lazy.Regexp(`(?m)^(?:#|ℹ) (pass|fail|skipped|todo) (\d+)$`)
	mavenSummary    = lazy.Regexp(`(?m)Tests run: (\d+), Failures: (\d+), Errors: (\d+), Skipped: (\d+)(?:, Flakes: \d+)?$`)
	unittestSummary = lazy.Regexp(`(?m)^Ran (\d+) tests? in .*\n(?:OK|FAILED)(.*)$`)
	goResult        = lazy.Regexp(`(?m)^\s*--- (PASS|FAIL|SKIP): .* \([\d.]+s\)$`)
	// Without -v, go test has a line for each package, which counts as one test.
	goPackage = lazy.Regexp(`(?m)^(ok|FAIL) *\t\S+(?:\t.*| \[\w+ failed\])$`)
	noTests   = lazy.Regexp(`(?im)^=* ?(no tests ran|\d+ deselected) in |^Ran 0 tests|no tests? (files )?found|no test target named|No tests (were executed|matching)|` +
		`Missing script: |No rule to make target '[\w-]+'\.|^ERROR: (file or directory )?not found: `)
	noModule       = lazy.Regexp(`No module named|Cannot find module|Failed to (resolve|load) (import|url)`)
	unittestFigure = lazy.Regexp(`(\w+)=(\d+)`)
)

// countIn adds the summaries in a Counter's lines to c.
func countIn(output string, cut bool, c Count) Count {
	maven := output
	if c.Reported { // reports are surer than what Maven prints
		maven = ""
	}
	each := func(pattern *regexp.Regexp, text string) [][]string {
		matches := pattern.FindAllStringSubmatch(text, -1)
		c.Reported = c.Reported || len(matches) > 0
		return matches
	}
	for _, line := range each(summary(), output) {
		for _, m := range each(figure(), line[0]) {
			c.add(m[2], number(m[1]))
		}
	}
	for _, m := range each(nodeSummary(), output) {
		c.add(m[1], number(m[2]))
	}
	for _, m := range each(mavenSummary(), maven) {
		failed, skipped := number(m[2])+number(m[3]), number(m[4])
		c.Passed, c.Failed, c.Skipped = c.Passed+number(m[1])-failed-skipped, c.Failed+failed, c.Skipped+skipped
	}
	for _, m := range each(unittestSummary(), output) {
		c.Passed += number(m[1])
		for _, part := range each(unittestFigure(), m[2]) {
			c.Passed -= number(part[2])
			c.add(part[1], number(part[2]))
		}
	}
	verbose := strings.Contains(output, "=== RUN ") // otherwise go test names only the failures
	if verbose {
		for _, m := range each(goResult(), output) {
			c.add(strings.ToLower(m[1]), 1)
		}
	}
	packages := each(goPackage(), output)
	for _, m := range packages {
		if !verbose && !strings.Contains(m[0], "[no tests to run]") {
			c.add(strings.ToLower(m[1]), 1)
		}
	}
	c.None = c.Ran() == 0 && noTests().MatchString(output)
	// cargo, Maven and Go have a summary for each part, anywhere in the output.
	c.Unknown = cut && (verbose || len(packages) > 0 || strings.Contains(output, "test result: ") || strings.Contains(maven, "Tests run: "))
	return c
}

func (c *Count) add(word string, n int) {
	switch word {
	case "passed", "passing", "pass", "xpassed", "ok":
		c.Passed += n
	case "failed", "failing", "fail", "failures":
		c.Failed += n
	case "skipped", "skip", "ignored", "pending", "todo", "deselected", "filtered", "xfailed":
		c.Skipped += n
	}
}

func number(digits string) int {
	n, _ := strconv.Atoi(digits) // the patterns match only digits
	return n
}
