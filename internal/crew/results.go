package crew

import "os"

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
