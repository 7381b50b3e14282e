package api

// What `troupe land --pr` asks. Neither changes anything: only the user's own command pushes.
const (
	Branches Method[string, []Branch] = "branches" // those that it is for, given a run's name or none
	LandedOn Method[string, Landed]   = "landedOn" // the branch of this name
)

// Branch is one of the user's.
type Branch struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	// Run is one whose work is for it, and Waiting the integration branch if that has yet to land.
	Run     string `json:"run"`
	Waiting string `json:"waiting,omitempty"`
	// Uncommitted is set if that work lands in the user's files.
	Uncommitted bool `json:"uncommitted,omitempty"`
}

// Landed is the work that has landed on a branch.
type Landed struct {
	// From is the branch that it was made from, if troupe made it.
	From  string       `json:"from,omitempty"`
	Works []LandedWork `json:"works,omitempty"`
}

// LandedWork is one worker's commit. Its texts have their secrets masked.
type LandedWork struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
	// Unsigned says why its landing could not sign.
	Unsigned string `json:"unsigned,omitempty"`
	// Turns are oldest first.
	Turns []Turn `json:"turns"`
	// Checks are those that it passed, and Notes what its landing said of it.
	Checks []string `json:"checks,omitempty"`
	Notes  []string `json:"notes,omitempty"`
}

// Turn is what a worker was asked in one run, and how it answered.
type Turn struct {
	Brief    string `json:"brief"`
	Question string `json:"question,omitempty"`
	Result   string `json:"result,omitempty"`
}
