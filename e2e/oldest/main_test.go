//go:build slow

// Package oldest tests troupe on the oldest DSH that it supports, and the upgrade from that DSH to the pinned one.
package oldest

import (
	"testing"

	"troupe/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }
