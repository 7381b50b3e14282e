package remote

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/local"
	"troupe/internal/run"
)

func TestANodeIsAskedAgainForAnotherModelAfterARefusalOrAChangeAndInAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c resolved
		var refusal error
		changed, asked := make(chan struct{}), 0
		expect := func(machine, spec, model string) {
			t.Helper()
			var r run.Run
			r.ModelSpec = spec
			err := c.resolve(changed, local.Guest{}, cluster.Needs{Names: []string{machine}}, &r, api.ModelHints{}, func() (run.Spec, error) {
				asked++
				return run.Spec{Model: run.Model{Name: fmt.Sprint("answer ", asked)}}, refusal
			})
			if r.Model.Name != model || (err == nil) != (model != "") {
				t.Fatalf("%s on %s is %q, with %v; want %q", spec, machine, r.Model.Name, err, model)
			}
		}
		expect("a", "flash", "answer 1")
		expect("a", "pro", "answer 2")
		expect("b", "flash", "answer 3")
		expect("a", "flash", "answer 1")
		changed, refusal = make(chan struct{}), errors.New("no key")
		expect("a", "flash", "")
		refusal = nil
		expect("a", "flash", "answer 5")
		time.Sleep(resolvedFor + time.Second)
		expect("a", "flash", "answer 6")
	})
}
