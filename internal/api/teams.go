package api

import "troupe/internal/run"

// OpenTeamRequest starts a Lead, or goes on with the project's newest.
type OpenTeamRequest struct {
	RequestID string `json:"requestId"`
	Resume    bool   `json:"resume,omitempty"`
	// Text is the objective, or with Resume a message from the user, if any.
	Text  string `json:"text,omitempty"`
	Model string `json:"model,omitempty"`
	Check string `json:"check,omitempty"`
	// Decide is "team" or "solo", to override the score. With Plan, nothing starts until the user has approved a plan.
	Decide string `json:"decide,omitempty"`
	Plan   bool   `json:"plan,omitempty"`
}

// OpenedTeam is a Lead that has been started or found.
type OpenedTeam struct {
	Session string `json:"session"`
	// Checked is set if work has a check to pass before it is merged.
	Checked bool `json:"checked"`
	// Model and Lead are those of its newest run.
	Model run.Model    `json:"model"`
	Lead  run.LeadSpec `json:"lead,omitzero"`
}

// FollowTeamRequest asks for the transcript of all a Lead's runs, after an entry.
type FollowTeamRequest struct {
	Session string `json:"session"`
	After   int64  `json:"after"`
	// Asking is that of the last page.
	Asking bool `json:"asking"`
}

// TeamPage is more of that transcript, or else what has changed.
type TeamPage struct {
	// Lead is the Lead's newest run.
	Lead    run.Run     `json:"lead"`
	Entries []run.Entry `json:"entries,omitempty"`
	// Asking or Summary is set once the transcript is at its end, and that run has ended.
	Asking  bool         `json:"asking,omitempty"`
	Summary *TeamSummary `json:"summary,omitempty"`
}

// TeamSummary is how a Lead ended, and what came of it.
type TeamSummary struct {
	// Error is nil if it completed.
	Error *run.Error `json:"error,omitempty"`
	// Formed is set if it ever led a team.
	Formed bool `json:"formed"`
	// Landed has a line for each run whose work has landed, and Left one for each that still holds or needs something.
	Landed []string `json:"landed,omitempty"`
	Left   []string `json:"left,omitempty"`
	// Files says what the Lead itself did in the user's checkout that its diff does not show.
	Files []string `json:"files,omitempty"`

	Lead     run.Usage `json:"lead"`
	Reporter run.Usage `json:"reporter"`
	Workers  run.Usage `json:"workers"`
}

// TeamState is what auto-team remembers of a DSH session. Its zero value is a session that has not scored.
type TeamState struct {
	// Decision, Goal and Objective are frozen by the score, until the user resets it.
	Decision  string `json:"decision"`
	Goal      string `json:"goal"`
	Objective string `json:"objective"`
	// GoalID is the goal that troupe started. Any other is the user's.
	GoalID string `json:"goalId"`
	// Formed outlasts a reset, as the team's workers, goal and reporter do.
	Formed bool `json:"formed"`
	// Halted keeps the Lead from being woken until the user next speaks.
	Halted bool `json:"halted"`
	// ReportedMs is when the last run ended that the reporter was told of.
	ReportedMs int64 `json:"reportedMs"`
}

// TeamStatus is how a team's work stands.
type TeamStatus struct {
	Board Board `json:"board"`
	// News has a line for each run that has ended since the last report, the newest at NewsMs.
	News   []string `json:"news"`
	NewsMs int64    `json:"newsMs"`
	// Unfinished has a line for each reason why the goal is not complete.
	Unfinished []string `json:"unfinished"`
	// OverBudget explains that the day's budget is spent.
	OverBudget string `json:"overBudget"`
}
