package crew

import "troupe/internal/run"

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

// ResultsDir holds the texts that are too long for a model's context.
func (cl *Client) ResultsDir() (string, error) { return cl.crew.home.Private("results") }
