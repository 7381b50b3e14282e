package workers

import (
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestWithoutASandboxNothingRunsUnlessItIsOff(t *testing.T) {
	r := rig.Own(t).WithoutSandbox()
	r.Troupe("run", "x").Exits(1).Warns("[spawn_failed]", "no working sandbox", "sandbox: off", "no user namespaces", "Landlock: ", "the kernel does not offer it")
	r.Configure("sandbox: off\n")
	rig.Contains(t, results(r, scripted.Bash("echo ran"))[0], "ran")
}
