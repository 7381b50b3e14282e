package crew

import (
	"os"

	"troupe/internal/run"
)

// Changed closes when any run starts, ends, changes state or is read. Take it before looking.
func (cl *Client) Changed() <-chan struct{} { return cl.crew.changed.next() }

// Own lists the director's active runs in every project, oldest first.
func (cl *Client) Own() ([]Listed, error) {
	active, err := cl.crew.store.ActiveOf(cl.Director)
	listed := make([]Listed, len(active))
	for i, r := range active {
		listed[i] = cl.crew.describe(r)
	}
	return listed, err
}

// Done counts the director's runs that have completed, failed or been killed.
func (cl *Client) Done() (int, error) { return cl.crew.store.CountDone(cl.Director) }

// Look is a run's outcome, or else the run as it is going.
func (cl *Client) Look(id string) (Waited, error) { return cl.crew.look(id) }

// CheckProgress explains why waiting for these runs would never end.
func (cl *Client) CheckProgress(going []run.Run) error { return cl.crew.checkProgress(going) }

// LastOutput is the end of a run's transcript.
func (cl *Client) LastOutput(id string, limit int) ([]run.Entry, error) {
	return cl.crew.store.LastOutput(id, limit)
}

const resultsDir = "results"

func (c *Crew) resultPath(id string) string { return c.home.Join(resultsDir, id+".txt") }

// KeepResult writes to a file a run's text that is too long for a model's context.
func (cl *Client) KeepResult(id, text string) (path string, _ error) {
	if _, err := cl.crew.home.Private(resultsDir); err != nil {
		return "", err
	}
	path = cl.crew.resultPath(id)
	return path, os.WriteFile(path, []byte(text), 0o600)
}
