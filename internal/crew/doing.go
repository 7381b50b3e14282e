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
	case l.State == run.Queued:
		return cmp.Or(l.Activity, "waits for a free slot")
	case l.State == run.Interrupted:
		return "waits for its director to return"
	case l.State.Ended() && !l.Read:
		return "waits to be read"
	}
	return l.Activity
}
