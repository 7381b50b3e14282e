package render

import "strings"

// Word is a name for a command that a user may paste, quoted only if the shell would read it otherwise.
func Word(name string) string {
	if name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._/-") == "" {
		return name
	}
	return ShellWord(name)
}
