package crew

import (
	"cmp"

	"troupe/internal/run"
)

// Doing tells a person what a run is doing, or what it waits for.
func (l Listed) Doing() string {
	switch {
	case l.Asking():
		return "waits for an answer"
	case len(l.WaitsFor) > 0:
		return "waits for " + run.List(l.WaitsFor)
	case l.State == run.Queued:
		return cmp.Or(l.Activity, "waits for a free slot")
	case l.State == run.Interrupted:
		return "waits for its director to return"
	case l.State.Ended() && !l.Read:
		return "waits to be read"
	case l.Unlanded != "":
		return "waits to be landed"
	}
	return l.Activity
}
