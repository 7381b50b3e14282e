// Package protocols pins troupe's protocols with golden transcripts of real processes.
// After a change that is meant, run it with -update and read the diff. One to the daemon's needs a new api.Version.
package protocols

import (
	"testing"

	"troupe/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
