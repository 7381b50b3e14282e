package store

import (
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestFlakesAreCountedForGoodAndListedSinceATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := Open(filepath.Join(t.TempDir(), "troupe.db"))
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = s.Close() }()
		_, _ = s.AddFlake("p", "mended")
		_, _ = s.AddFlake("p", "make")
		time.Sleep(time.Hour)
		if count, err := s.AddFlake("p", "make"); count != 2 || err != nil {
			t.Errorf("flake number %d, %v", count, err)
		}
		if flakes, err := s.Flakes(time.Now().Add(-time.Minute)); err != nil || len(flakes) != 1 || flakes[0].Command != "make" || flakes[0].Count != 1 {
			t.Errorf("%v, %v", flakes, err)
		}
	})
}
