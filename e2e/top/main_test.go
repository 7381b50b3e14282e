package top

import (
	"testing"

	"troupe/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
