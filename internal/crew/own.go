package crew

import "troupe/internal/run"

// Changed closes when any run starts, ends, changes state or is read. Take it before looking.
func (cl *Client) Changed() <-chan struct{} { return cl.crew.changed.Next() }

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

// LastOutput is the end of a run's transcript.
func (cl *Client) LastOutput(id string, limit int) ([]run.Entry, error) {
	return cl.crew.store.LastOutput(id, limit)
}
