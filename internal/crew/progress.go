package crew

import (
	"troupe/internal/merge"
	"troupe/internal/run"
)

// progress is how far a run has come, where its session cannot tell.
type progress struct {
	// Prepared is set once the worker may start. Turn counts how often it has been sent back since.
	Prepared bool `json:"prepared"`
	Turn     int  `json:"turn"`
	// Opening follows the brief in the first turn, and is all that opens a later one.
	Opening string `json:"opening"`
	// Answers has the final message of each turn that is over.
	Answers []string `json:"answers"`
	Repairs int      `json:"repairs"`
	// Red is the failure that the worker was last sent back with, unless that was a conflict.
	Red *merge.Fault `json:"red,omitempty"`
}

func (p progress) merging() bool { return len(p.Answers) > p.Turn }

func (l *liveRun) saveProgress() error {
	if err := l.crew.store.SaveProgress(l.ID, l.progress); err != nil {
		return run.AsError(err, run.Internal)
	}
	return nil
}
