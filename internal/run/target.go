package run

import "strings"

// uncommittedMark ends the id of an integration branch that stands on the user's files, and not on a commit of theirs.
const uncommittedMark = "+uncommitted"

// IntegrationID names a director's integration branch for one of the user's, or for the uncommitted files on that.
func IntegrationID(project, director, onto string, uncommitted bool) string {
	if uncommitted {
		return Digest(project, director, onto, uncommittedMark) + uncommittedMark
	}
	return Digest(project, director, onto)
}

// IsUncommitted reports whether an integration branch with this id stands on the user's files.
func IsUncommitted(integration string) bool { return strings.HasSuffix(integration, uncommittedMark) }

// Uncommitted reports whether the work starts from the user's files as they are, and lands in them.
func (s MergeSpec) Uncommitted() bool { return IsUncommitted(s.Integration) }

// Target is where the work lands, as a user reads it.
func (s MergeSpec) Target() string {
	if s.Uncommitted() {
		return "your uncommitted files on " + s.Onto
	}
	return s.Onto
}
