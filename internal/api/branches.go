package api

// Branches tells of the branches that a landing is for. It changes nothing: only the user's own `troupe land --pr` pushes.
const Branches Method[BranchesRequest, []Branch] = "branches"

// BranchesRequest means the branches that a landing of Run would move or, if nothing waits, those that it last moved.
type BranchesRequest struct {
	Run string `json:"run,omitempty"`
	// Names, if set, are the branches themselves.
	Names []string `json:"names,omitempty"`
}

// Branch is one of the user's, with the work that has landed on it.
type Branch struct {
	Project string `json:"project"`
	Name    string `json:"name"`
	// From is the branch that it was made from, if troupe made it.
	From string `json:"from,omitempty"`
	// Waiting is the integration branch of any work that has yet to land there.
	Waiting string       `json:"waiting,omitempty"`
	Landed  []LandedWork `json:"landed,omitempty"`
}

// LandedWork is one worker's commit. Its texts have their secrets masked.
type LandedWork struct {
	Commit  string `json:"commit"`
	Subject string `json:"subject"`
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
