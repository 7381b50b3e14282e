package cli

import (
	"slices"
	"testing"
)

func TestANodesEnvironmentLosesThePasswordAndNothingElse(t *testing.T) {
	env := []string{"PATH=/usr/bin", "URL=nats://me:bin@host", "PW=bin", "BOTH=me:bin", "EMPTY="}
	if got := withoutCredentials(slices.Clone(env), "nats://me:bin@host", "me:bin"); !slices.Equal(got, []string{"PATH=/usr/bin", "EMPTY="}) {
		t.Errorf("got %q", got)
	}
	if got := withoutCredentials(slices.Clone(env), "nats://host", ""); !slices.Equal(got, env) {
		t.Errorf("without credentials: got %q", got)
	}
}
