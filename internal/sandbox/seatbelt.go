package sandbox

import (
	"fmt"
	"strings"
)

const seatbeltProgram = "/usr/bin/sandbox-exec"

// MarkerPrefix starts the name of a variable that marks a run's processes. Seatbelt is told to refuse them
// the Mach service that has the whole variable as its name, which others can see when they cannot see an environment.
const MarkerPrefix = "TROUPE_LEASH_"

// servicesInTemp matches the sockets that tmux, launchd, agents and container engines keep in the temp directories.
const servicesInTemp = `/(tmux-[0-9]+/default$|com\.apple\.launchd\.|ssh-[^/]+/agent\.|S\.gpg-agent|podman/|docker\.sock$|dbus-)`

func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// seatbeltProfile has a rule on each line, of which the last that matches decides.
// It grants /dev/fd, which reaches only what is already open, for `>/dev/stderr` and `>(…)`.
func seatbeltProfile(r rules, sockets, env []string) string {
	lines := []string{
		"(version 1)", "(allow default)", "(deny file-write*)",
		`(allow file-write* (literal "/dev/null"))`, `(allow file-write* (subpath "/dev/fd"))`,
		"(deny signal)", "(allow signal (target same-sandbox))",
		`(deny network-outbound (remote unix-socket (path-regex #"^/")))`,
	}
	add := func(format, text string) { lines = append(lines, fmt.Sprintf(format, quoted(text))) }
	const allowSockets = "(allow network-outbound (remote unix-socket (subpath %s)))"
	for _, path := range r.paths() {
		switch r[path] {
		case hidden:
			add("(deny file-read-data file-write* (subpath %s))", path)
		case readable:
			add("(allow file-read-data (subpath %s))", path)
		case writable:
			add("(allow file-read-data file-write* (subpath %s))", path)
			add(allowSockets, path) // Seatbelt cannot tell who made a socket.
		}
	}
	// Bundlers list every directory above the project, and a worktree lies in a hidden one.
	lines = append(lines, "(allow file-read-data (vnode-type DIRECTORY))")
	lines = append(lines, `(deny network-outbound (remote unix-socket (path-regex #"`+servicesInTemp+`")))`)
	for _, path := range sockets {
		add(allowSockets, path)
	}
	for _, variable := range env {
		if strings.HasPrefix(variable, MarkerPrefix) {
			add("(deny mach-lookup (global-name %s))", variable)
		}
	}
	return strings.Join(lines, "\n")
}
