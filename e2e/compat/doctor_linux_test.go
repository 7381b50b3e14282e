//go:build slow

package compat

import (
	"testing"

	"troupe/e2e/rig"
)

func TestDoctorNamesEachFailureAndItsRemedy(t *testing.T) {
	r := ownCache(rig.Own(t)).WithoutSandbox()
	r.Configure("wrokers: 2\n")
	out := r.Troupe("doctor").Exits(1).Prints("FAIL  settings", "config.yaml:1", "workers",
		"FAIL  run", "no working sandbox", "`sandbox: off` in "+r.State("config.yaml"), "remedy: ", "2 failed").Stdout
	rig.Lacks(t, out, "rehearsals", "ok    sandbox")
	leftNothing(r)
}
