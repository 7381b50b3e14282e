package sandbox

import "strings"

const seatbeltProgram = "/usr/bin/sandbox-exec"

var seatbeltEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// seatbeltProfile grants /dev/fd, which reaches only what is already open, for `>/dev/stderr` and `>(…)`.
func seatbeltProfile(policy Policy) string {
	rules := []string{
		"(version 1)", "(allow default)", "(deny file-write*)",
		`(allow file-write* (literal "/dev/null"))`, `(allow file-write* (subpath "/dev/fd"))`,
	}
	for _, dir := range policy.Writable {
		rules = append(rules, `(allow file-write* (subpath "`+seatbeltEscapes.Replace(dir)+`"))`)
	}
	return strings.Join(rules, " ")
}
