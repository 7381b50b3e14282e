package agent

import (
	"encoding/json"
	"fmt"
	"testing"

	"troupe/internal/run"
)

func called(tool string, args map[string]any, result string) exchange {
	text, _ := json.Marshal(args)
	return exchange{run.Entry{Kind: run.EntryCall, Tool: tool, Text: string(text)}, result}
}

func bash(command, result string) exchange {
	return called("bash", map[string]any{"command": command}, result)
}

func TestLoopsAreToldFromProgress(t *testing.T) {
	const running = "(no new output)\n[status: running]"
	edit := func(to any) exchange { return called("edit", map[string]any{"new_string": to}, "edited") }
	for name, c := range map[string]struct {
		step func(i int) exchange
		jobs bool
		// told and stuck are the steps after which that happens, if it does.
		told, stuck int
	}{
		"one call": {step: func(int) exchange { return bash("ls missing", "No such file") }, jobs: true, told: 9, stuck: 17},
		"one call, described anew": {step: func(i int) exchange {
			return called("bash", map[string]any{"command": "make", "description": fmt.Sprint("Try ", i)}, "failed")
		}, told: 9, stuck: 17},
		"a cycle of eight": {step: func(i int) exchange { return bash(fmt.Sprint("cat ", i%8), "text") }, told: 17, stuck: 25},
		"an edit and its undoing": {step: func(i int) exchange {
			return []exchange{edit("a"), bash("make", "a fails"), edit("b"), bash("make", "b fails")}[i%4]
		}, told: 12, stuck: 20},
		"short sleeps with no job":     {step: func(int) exchange { return bash("sleep 1; ls x", "No such file") }, told: 9, stuck: 17},
		"looking at a silent job":      {step: func(int) exchange { return called("job_output", nil, running) }, jobs: true, told: 9, stuck: 17},
		"short sleeps beside a server": {step: func(int) exchange { return bash("sleep 1; curl x", "500") }, jobs: true, told: 9, stuck: 17},
		"a loop with a wait now and then": {step: func(i int) exchange {
			if i%6 == 0 {
				return bash("sleep 10", "")
			}
			return bash("curl x", "500")
		}, told: 12, stuck: 24},
		"a job that has ended": {step: func(int) exchange {
			return called("job_output", map[string]any{"wait": true}, "[status: completed]")
		}, told: 9, stuck: 17},

		"edits that do not help yet": {step: func(i int) exchange {
			return []exchange{edit(i), bash("make", "ok"), bash("make test", "fails"), bash("git status", "M a")}[i%4]
		}},
		"twenty tests after each edit": {step: func(i int) exchange {
			if i%21 == 0 {
				return edit(i)
			}
			return bash(fmt.Sprint("test ", i%21), "ok")
		}},
		"a count that changes":         {step: func(i int) exchange { return bash("make", fmt.Sprint(900-i, " tests failed in 2s")) }},
		"a number that changes":        {step: func(i int) exchange { return bash("date +%s", fmt.Sprintln(1800000000+i)) }},
		"waiting on a job":             {step: func(int) exchange { return called("job_output", map[string]any{"wait": true}, running) }},
		"looking at a job that prints": {step: func(i int) exchange { return called("job_output", nil, fmt.Sprint("built ", i, "\n[status: running]")) }},
		"waiting for a process":        {step: func(int) exchange { return bash("while kill -0 77; do sleep 1; done", "") }, jobs: true},
		"waiting once told to": {step: func(i int) exchange {
			return called("job_output", map[string]any{"wait": i >= 9}, running)
		}, told: 9},
		"looking around between waits": {step: func(i int) exchange {
			return []exchange{called("job_output", map[string]any{"wait": true}, running), bash("tail log", "linking"), bash("ps", "ld")}[i%3]
		}},
		"polling a service": {step: func(i int) exchange {
			return []exchange{bash("sleep 30", ""), bash("ci status", "queued")}[i%2]
		}},
	} {
		var l loopDetector
		told, stuck := 0, 0
		for i := 0; i < 100 && stuck == 0; i++ {
			x := c.step(i)
			l.add(x.call)
			l.add(run.Entry{Kind: run.EntryResult, Text: x.result})
			l.endStep(func() bool { return c.jobs })
			if l.stuck() {
				stuck = i + 1
			} else if l.looping() && !l.warned {
				told, l.warned = i+1, true
			}
		}
		if told != c.told || stuck != c.stuck {
			t.Errorf("%s: told after %d steps and stuck after %d, want %d and %d", name, told, stuck, c.told, c.stuck)
		}
	}
}

func TestNoiseIsNoChange(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"FAIL\tpkg\t0.012s", "FAIL\tpkg\t1.5s", true},
		{"1 failed in 0.31 seconds; real 0m1.003s", "1 failed in 12.07 seconds; real 1m0.250s", true},
		{"Time: 1.2\n# duration_ms 41.3", "Time: 0.98\n# duration_ms 7.01", true},
		{"2026-01-02T03:04:05.678Z refused", "2026-01-03T13:14:15.001Z refused", true},
		{"Fri Jan  2 03:04:05 UTC 2026 no", "Fri Jan  2 03:04:59 UTC 2026 no", true},
		{"failed at 1800000000123456789", "failed at 1800000007000000001", true},
		{"pid=12 (node:13) ==14== bash: line 1:  15 Killed", "pid=912 (node:913) ==914== bash: line 1: 915 Killed", true},
		{"open /tmp/tmp.Ab3dEf9hIj/x: denied", "open /tmp/tmp.Zy8xWv1uTs/x: denied", true},
		{"in /scratch/TestX1234567/001, tmpa1b2c3d4", "in /scratch/TestX987654321/001, tmpz_y8x7w6", true},
		{"at 0xc000123456 on 127.0.0.1:40001", "at 0xc000abcdef on 127.0.0.1:51234", true},
		{"started background job bash-0123456789abcdef", "started background job bash-fedcba9876543210", true},
		{"3 failed", "2 failed", false},
		{"a.go:10:12: undefined", "a.go:11:12: undefined", false},
		{"a.py:10:12 E501", "a.py:31:12 E501", false},
		{"41% done", "42% done", false},
		{"got 0x10", "got 0x11", false},
		{"missing template_one", "missing template_two", false},
	} {
		if a, b := withoutNoise(c.a), withoutNoise(c.b); (a == b) != c.same {
			t.Errorf("%q and %q", a, b)
		}
	}
}
