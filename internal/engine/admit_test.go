package engine

import (
	"strconv"
	"testing"

	"troupe/internal/api"
	"troupe/internal/run"
	"troupe/internal/store"
)

type unmasked struct{ Environment }

func (unmasked) Redact(text string) string { return text }

func TestARunBeyondTheLimitIsRefused(t *testing.T) {
	e := &Engine{ctx: t.Context(), drivers: map[string]*driver{}}
	for i := range maxLive {
		e.drivers[strconv.Itoa(i)] = nil
	}
	if _, err := e.admit(e.newDriver("task", api.Caller{}, unmasked{}), store.Admission{}); !run.HasCode(err, run.InvalidRequest) {
		t.Fatalf("with %d live runs: %v", maxLive, err)
	}
}
