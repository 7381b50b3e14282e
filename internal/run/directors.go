package run

import (
	"strings"

	"github.com/google/uuid"
)

// The prefixes of the names of the directors that need no lease: the shell is away most of the time, and a Lead is in the daemon.
const (
	shellPrefix = "shell:"
	LeadPrefix  = "team:"
)

// ShellOf is the director that the user's commands in a project are.
func ShellOf(project string) string { return shellPrefix + project }

// IsShell reports whether a director is the user's shell, and not a model.
func IsShell(director string) bool { return strings.HasPrefix(director, shellPrefix) }

// IsLeased reports whether a director's runs end when it stays away.
func IsLeased(director string) bool {
	return !IsShell(director) && !strings.HasPrefix(director, LeadPrefix)
}

// DirectorName is the name under which a Lead directs its own workers.
func (r Run) DirectorName() string { return LeadPrefix + r.Session }

// ReporterOf is the session id of a Lead's reporter. Since it can have no other, no crash makes a second one.
func ReporterOf(session string) string {
	return uuid.NewSHA1(uuid.NameSpaceOID, []byte(session+"/reporter")).String()
}
