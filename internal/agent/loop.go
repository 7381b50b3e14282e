package agent

import (
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"troupe/internal/run"
)

// The limits that docs/reliability.md states.
const (
	// After warnAfter steps in a row with nothing new a worker is told, and after twice as many it is stuck.
	warnAfter = 8
	// A command that sleeps this long waits for something, even if that is no job of the worker's.
	longSleep = 10 * time.Second
)

type digest = [sha256.Size]byte

// loopDetector finds a worker that goes round. A step is one reply's tool calls with their results, and it is progress
// if any call, or what that returned, is new. A step that waits does not count either way.
// It reads transcript entries, so a later attempt can rebuild it.
type loopDetector struct {
	// calls await their results, which come in the same order. done are the current step's that have one.
	calls []run.Entry
	done  []exchange

	seen map[digest]bool
	// stale counts the steps since the last progress. repeats counts those of them that only did again what is in sinceProgress:
	// to read each file once more, or run each test, is no loop.
	stale, repeats int
	sinceProgress  map[digest]bool
	// sinceWait has what was done since the last wait, and is nil if progress came after that. The first look after a wait is part of it.
	sinceWait map[digest]bool
	// repeated describes the first few calls since the last progress.
	repeated []string
	warned   bool
}

type exchange struct {
	call   run.Entry
	result string
}

func (l *loopDetector) add(e run.Entry) {
	switch {
	case e.Kind == run.EntryCall:
		l.calls = append(l.calls, e)
	case e.Kind == run.EntryResult && len(l.calls) > 0:
		l.done, l.calls = append(l.done, exchange{l.calls[0], e.Text}), l.calls[1:]
	}
}

// endStep judges the calls since it was last called. hasJobs is asked only about a command that may be waiting for one.
func (l *loopDetector) endStep(hasJobs func() bool) {
	step := l.done
	l.calls, l.done = nil, nil
	if l.seen == nil {
		l.seen = map[digest]bool{}
	}
	var digests []digest
	var progress, waited, looked bool
	for _, x := range step {
		d := x.digest()
		digests, progress, waited = append(digests, d), progress || !l.seen[d], waited || x.waits(hasJobs)
		if l.seen[d] = true; l.sinceWait != nil {
			looked, l.sinceWait[d] = looked || !l.sinceWait[d], true
		}
	}
	if waited {
		l.sinceWait = map[digest]bool{}
	} else if progress {
		l.sinceWait = nil
	}
	if progress || l.sinceProgress == nil {
		l.stale, l.repeats, l.sinceProgress, l.repeated = 0, 0, map[digest]bool{}, nil
	}
	if progress || waited || looked || len(digests) == 0 {
		return
	}
	l.stale++
	if !slices.ContainsFunc(digests, func(d digest) bool { return !l.sinceProgress[d] }) {
		l.repeats++
	}
	for _, d := range digests {
		l.sinceProgress[d] = true
	}
	if call := step[0].call.Call(); len(l.repeated) < 4 && !slices.Contains(l.repeated, call) {
		l.repeated = append(l.repeated, call)
	}
}

func (l *loopDetector) looping() bool { return l.stale >= warnAfter && l.repeats > 0 }
func (l *loopDetector) stuck() bool {
	return l.warned && l.stale >= 2*warnAfter && l.repeats > warnAfter
}

func (x exchange) findsJobRunning() bool {
	return x.call.Tool == "job_output" && patterns().running.MatchString(x.result)
}

// waits reports whether the call spent its time waiting for something that goes on without the worker.
func (x exchange) waits(hasJobs func() bool) bool {
	if x.findsJobRunning() {
		var args struct{ Wait bool }
		return json.Unmarshal([]byte(x.call.Text), &args) == nil && args.Wait
	}
	command := x.call.Args().Command
	for _, sleep := range patterns().sleep.FindAllStringSubmatch(command, -1) {
		if seconds, _ := strconv.ParseFloat(sleep[1], 64); sleep[2] != "" || seconds >= longSleep.Seconds() {
			return true
		}
	}
	return patterns().blocks.MatchString(command) && hasJobs()
}

// digest is the same for two exchanges that differ only in noise, or in what the model says of its call.
func (x exchange) digest() digest {
	call := []byte(x.call.Text)
	var args map[string]any
	if json.Unmarshal(call, &args) == nil {
		for _, name := range []string{"description", "timeoutMs", "timeout_ms", "job_id"} {
			delete(args, name)
		}
		call, _ = json.Marshal(args) // it was JSON, and now its keys are sorted
	}
	return sha256.Sum256([]byte(x.call.Tool + "\x00" + string(call) + "\x00" + withoutNoise(x.result)))
}

// withoutNoise blanks what differs each time that a command runs. Other numbers stay, since a count may be the progress.
func withoutNoise(result string) string {
	if !strings.ContainsAny(strings.ToLower(result), "abcdefghijklmnopqrstuvwxyz") {
		return result // the number is what was asked for
	}
	// Noise is short, and the expression is slow.
	const edge = 16 << 10
	if len(result) > 2*edge {
		return withoutNoise(result[:edge]) + result[edge:len(result)-edge] + withoutNoise(result[len(result)-edge:])
	}
	return patterns().noise.ReplaceAllLiteralString(result, "#")
}

type loopPatterns struct{ noise, running, sleep, blocks *regexp.Regexp }

var patterns = sync.OnceValue(func() loopPatterns {
	noise := []string{
		// Dates, times of day, and seconds or less since 1970
		`\d{4}[-/]\d\d[-/]\d\d`, `(^|[\s\[(<t="'])\d\d?:\d\d(:\d\d)?([.,]\d+)?`, `\b[12]\d{9}(\d{3}){0,3}(\.\d+)?\b`,
		// Durations and speeds
		`\b(\d+h)?(\d+m)?\d+([.,]\d+)?\s?([nuµm]?s|(milli|micro|nano)?sec(ond)?s?|min(ute)?s?|[kmg]i?b/s|it/s)\b`,
		`\b(time|elapsed|duration|took)(_ms)?["':= ]+\d+(\.\d+)?`,
		// Processes, threads, jobs, ports and seeds
		`\b(p?pid|tid|process|thread|goroutine|port|seed)["':=#( -]*\d+`, `\(node:\d+\)`, `==\d+==`, `\w\[\d+\]:`, `' \(\d+\) panicked`,
		`line \d+: +\d+ `, `\bbash-[0-9a-f]+\b`, `(localhost|127\.0\.0\.1|\[::1\]):\d+`,
		// Addresses and random ids
		`\b0x[0-9a-f]{6,}`, `\w@[0-9a-f]{6,8}\b`, `\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b`,
		// Temporary names
		`(/tmp|/temp|/var/folders/[^/\s]+/[^/\s]+/T)/[^\s:'"]+`, `\btmp[._-]?\w{6,}`, `\btemp[._-]?\w*\d\w*`, `\b(go-build|pytest-)\d+`, `\bTest\w+\d{6,}`,
		`full output: [^\]\n]+`,
	}
	return loopPatterns{
		noise:   regexp.MustCompile(`(?i)` + strings.Join(noise, "|")),
		running: regexp.MustCompile(`\[status: (running|stopping)[^\n]*\s*$`),
		sleep:   regexp.MustCompile(`\bsleep +(\d+(?:\.\d+)?)([mh]?)`),
		blocks:  regexp.MustCompile(`(?s)(^|[;&|(\n])\s*wait\b|\btail\b.*--pid\b|\b(while|until|for)\b.*\bdo\b.*\bsleep\b`),
	}
})
