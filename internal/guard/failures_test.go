package guard

import (
	"slices"
	"testing"
)

func TestFailuresIgnoreNoiseAndNewTests(t *testing.T) {
	for _, c := range []struct{ base, alike, different string }{
		{
			"--- FAIL: TestAdd (0.00s)\n    add_test.go:9: sum is 0\nFAIL\nFAIL\tcalc\t0.002s\n",
			"--- FAIL: TestAdd (0.01s)\r\n    add_test.go:12: sum is 0\nFAIL\nFAIL\tcalc\t0.103s\nok  \tcalc/errors\t0.1s\n",
			"--- FAIL: TestAdd (0.00s)\n    add_test.go:9: sum is 2\nFAIL\nFAIL\tcalc\t0.002s\n",
		},
		{
			"collected 2 items\nt.py .F [100%]\nE   assert <A at 0x7f01> == 3\nt.py:4: AssertionError\nFAILED t.py::test_a\n== 1 failed, 1 passed in 0.02s ==\n",
			"collected 3 items\nt.py ..F [100%]\nt.py::test_error PASSED\nE   assert <A at 0x7fe2> == 3\nt.py:9: AssertionError\nFAILED t.py::test_a\n== 1 failed, 2 passed in 0.5s ==\n",
			"E   assert <A at 0x7f01> == 3\nt.py:4: AssertionError\nFAILED t.py::test_a\nFAILED t.py::test_b\n== 2 failed in 0.02s ==\n",
		},
		{
			"not ok 2 - adds\n  duration_ms: 1.2\n  expected: 3\n  actual: 0\n# fail 1\n",
			"ok 2 - throws an error\nnot ok 3 - adds\n  duration_ms: 7\n  expected: 3\n  actual: 0\n# fail 1\n",
			"not ok 2 - adds\n  expected: 3\n  actual: 4\n# fail 1\n",
		},
		{
			"test add ... FAILED\nthread 'add' (4711) panicked at src/lib.rs:9:5:\n  left: 0\n right: 3\n",
			"   Compiling thiserror v1.0.0\ntest no_error ... ok\ntest add ... FAILED\nthread 'add' (815) panicked at src/lib.rs:19:5:\n  left: 0\n right: 3\n",
			"error[E0425]: cannot find value `b`\n",
		},
		{"a is too long\n", "\x1b[31ma is too long\x1b[0m\n\n", "a is too long\nb is too long\n"},
	} {
		base := Failures(c.base)
		if alike := Failures(c.alike); !slices.Equal(base, alike) {
			t.Errorf("%q and %q should be the same", base, alike)
		}
		if slices.Equal(base, Failures(c.different)) {
			t.Errorf("%q reads as %q", c.different, c.base)
		}
	}
}
