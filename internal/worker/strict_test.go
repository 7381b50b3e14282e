package worker

import (
	"os/exec"
	"testing"
)

func TestAStrictScriptFailsWhenAnyLineDoes(t *testing.T) {
	for script, passes := range map[string]bool{
		"false && echo tests\ntrue":                 false,
		"false | tail -1":                           false,
		"! true\ntrue":                              false,
		"for x in 1 2; do\n  test $x = 2\ndone":     false,
		"grep -q no <<E && true\nyes\nE\ntrue":      false,
		"if true; then":                             false,
		"false; true":                               true,
		"# é\ncd /\n\n  test $PWD = / \\\n  -a 1":   true,
		"grep -qx yes <<E\nyes\nE\nfalse || true":   true,
		"if false\nthen false\nelse true\nfi\ntrue": true,
	} {
		if output, err := exec.Command("bash", "-c", Strict(script)).CombinedOutput(); (err == nil) != passes {
			t.Errorf("%q: %v %s", script, err, output)
		}
	}
}
