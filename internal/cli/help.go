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
	{"Hand out work:", []string{"run", "spawn", "team", "wait", "send", "answer", "kill", "retry"}},
	{"Watch it:", []string{"status", "top", "list", "logs", "usage"}},
	{"Review and land it:", []string{"diff", "undo", "drop", "land", "gc"}},
	{"Set up:", []string{"demo", "init", "doctor", "models", "install", "uninstall", "mcp", "machine", "node", "daemon", "completion"}},
}

func arrangeHelp(root *cobra.Command) {
	root.SetHelpCommand(newHelpCmd())
	root.InitDefaultHelpCmd()
	for _, section := range sections {
		for _, cmd := range root.Commands() {
			if !slices.Contains(section.commands, cmd.Name()) {
				continue
			}
			cmd.GroupID = section.title
			if !root.ContainsGroup(section.title) {
				root.AddGroup(&cobra.Group{ID: section.title, Title: section.title})
			}
		}
	}
}

// newHelpCmd replaces cobra's, which has no example and takes an unknown command for a success.
func newHelpCmd() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Show a command's help, with examples",
		Example: "  troupe help run",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, _, err := cmd.Root().Find(args)
			if err != nil {
				return usageError{err}
			}
			topic.InitDefaultHelpFlag()
			topic.InitDefaultVersionFlag()
			return topic.Help()
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
			for _, sub := range cmd.Root().Commands() {
				if len(args) == 0 && sub.IsAvailableCommand() {
					names = append(names, sub.Name())
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
}
