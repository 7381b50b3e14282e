package quarantine

import (
	"slices"
	"strings"

	"troupe/internal/git"
)

// programEndings end the names of settings whose value git runs, or which say where it finds hooks and more settings.
// They go by ending, to cover the drivers and tools that users name, and settings that git has yet to gain.
var programEndings = []string{
	"cmd", "command", "program", "helper", "hook", "path", "editor", "pager", "askpass", "gitproxy", "browser", "viewer",
	"driver", "textconv", "external", "clean", "smudge", "process", "difffilter", "fsmonitor",
	"uploadpack", "receivepack", "vcs", "templatedir", "tunnel", "smtpserver", "httpd",
}

// programWords make git run a program from its own arguments, as in an alias.
var programWords = []string{
	"-c", "--config", "-x", "--exec", "--extcmd", "-O", "--open-files-in-pager", "--upload-pack", "--receive-pack", "--template",
	"foreach", "run", "config", "filter-branch", "for-each-repo", "ext::",
}

// runsProgram reports whether a setting can make git run something.
func runsProgram(s git.Setting) bool {
	section, _, _ := strings.Cut(s.Key, ".")
	name := s.Key[strings.LastIndexByte(s.Key, '.')+1:]
	value := strings.TrimSpace(s.Value)
	isSwitch := slices.Contains([]string{"", "true", "false", "yes", "no", "on", "off", "0", "1"}, strings.ToLower(value))
	switch {
	case section == "alias":
		return strings.HasPrefix(value, "!") || slices.ContainsFunc(strings.Fields(value), isProgramWord)
	case section == "pager" || name == "fsmonitor" || name == "quotepath" || name == "usehttppath":
		return !isSwitch
	case section == "submodule" && name == "update":
		return strings.HasPrefix(value, "!")
	case section == "protocol":
		return name == "allow" && value != "never"
	case section == "hook" || strings.HasPrefix(s.Key, "lfs.customtransfer.") || name == "standalonetransferagent":
		return true
	case strings.HasPrefix(s.Key, "url.ext::") || strings.HasPrefix(value, "ext::"):
		return true
	}
	return slices.ContainsFunc(programEndings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

func isProgramWord(word string) bool {
	word = strings.Trim(word, `"'`)
	return slices.ContainsFunc(programWords, func(start string) bool {
		return word == start || strings.HasPrefix(word, start) && (len(start) > 3 || start == "-O" || start == "-x")
	})
}

// withoutCommands comments out the exec lines of a rebase's list of steps, but for those that an earlier list had.
func withoutCommands(steps, earlier string) string {
	lines, known := strings.Split(steps, "\n"), strings.Split(earlier, "\n")
	for i, line := range lines {
		if words := strings.Fields(line); len(words) > 0 && (words[0] == "exec" || words[0] == "x") && !slices.Contains(known, line) {
			lines[i] = "# " + line
		}
	}
	return strings.Join(lines, "\n")
}
