package cli

import (
	"slices"

	"github.com/spf13/cobra"
)

// sections arrange the commands in the help. One that none names is listed under "Additional Commands".
var sections = []struct {
	title    string
	commands []string
}{
	{"Hand out work:", []string{"run", "spawn", "team", "wait", "send", "answer", "kill"}},
	{"Watch it:", []string{"top", "list", "logs", "usage"}},
	{"Bring it home:", []string{"diff", "drop", "land", "gc"}},
	{"Set up:", []string{"demo", "init", "doctor", "models", "install", "uninstall", "mcp", "daemon", "completion"}},
}

func arrangeHelp(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	for _, section := range sections {
		for _, cmd := range root.Commands() {
			if !slices.Contains(section.commands, cmd.Name()) {
				continue
			}
			if cmd.GroupID = section.title; !root.ContainsGroup(section.title) {
				root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
			}
		}
	}
}
