package cli

import (
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"troupe/internal/client"
	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/run"
)

func newCompletionCmd(a *app) *cobra.Command {
	shells := map[string]func(*cobra.Command, io.Writer) error{
		"bash": func(root *cobra.Command, to io.Writer) error { return root.GenBashCompletionV2(to, true) },
		"fish": func(root *cobra.Command, to io.Writer) error { return root.GenFishCompletion(to, true) },
		"zsh":  (*cobra.Command).GenZshCompletion,
	}
	return &cobra.Command{
		Use:   "completion SHELL",
		Short: "Print the script that completes commands and labels in bash, zsh or fish",
		Example: "  source <(troupe completion bash)   # in ~/.bashrc; needs the bash-completion package\n" +
			"  source <(troupe completion zsh)    # in ~/.zshrc, after compinit\n" +
			"  troupe completion fish > ~/.config/fish/completions/troupe.fish",
		ValidArgs: slices.Sorted(maps.Keys(shells)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || shells[args[0]] == nil {
				return usagef("name one shell: %s", strings.Join(cmd.ValidArgs, ", "))
			}
			return shells[args[0]](cmd.Root(), a.stdout)
		},
	}
}

// suits narrows the runs offered to a command or a flag. The others are offered every worker.
var suits = map[string]func(run.Run) bool{
	"answer": run.Run.Asking,
	"send":   func(r run.Run) bool { return !r.State.Ended() },
	"kill":   run.Run.Unfinished,
	"land":   func(r run.Run) bool { return r.Unlanded != "" },
	"undo":   func(r run.Run) bool { return r.Worktree == "" && r.State.Ended() },
	"drop":   func(r run.Run) bool { return r.Worktree != "" && r.State.Ended() },
	"retry": func(r run.Run) bool {
		return r.Kind == run.KindWorker && (r.State == run.Failed || r.State == run.Killed)
	},
	"resume": func(r run.Run) bool { return r.HasSession && (r.State.Ended() || r.State == run.Interrupted) },
}

// addCompletions completes every first argument and every flag that the help calls RUN.
func addCompletions(cmd *cobra.Command) {
	cmd.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	if words := strings.Fields(cmd.Use); len(words) > 1 && strings.Contains(words[1], "RUN") {
		cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return runNames(suits[cmd.Name()], typed)
		}
	}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name == "on" {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, machineNames)
		}
		switch value, _ := pflag.UnquoteUsage(flag); value {
		case "RUN":
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
				return runNames(suits[flag.Name], typed)
			})
		case "file":
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
		case "directory":
			_ = cmd.MarkFlagDirname(flag.Name)
		}
	})
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

// runNames are the project's workers, newest first. Tab has no place for an error, so one offers nothing.
func runNames(suitable func(run.Run) bool, typed string) (names []string, _ cobra.ShellCompDirective) {
	const directive = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	troupeHome, homeErr := home.Find()
	dir, err := home.Canonical(".")
	if homeErr != nil || err != nil {
		return nil, directive
	}
	workers, _ := client.PeekWorkers(troupeHome, home.Project(dir))
	labelled := map[string]bool{}
	for _, r := range workers {
		// A label means its newest holder, and a model may have chosen one that a shell would run.
		name, about := run.ShortID(r.ID), string(r.State)
		if plainWord(r.Label) && !labelled[r.Label] && strings.HasPrefix(r.Label, typed) {
			name = r.Label
		} else if r.Label != "" {
			about += " " + strings.Map(plainRune, render.Cut(r.Label, 60))
		}
		labelled[r.Label] = true
		if strings.HasPrefix(name, typed) && (suitable == nil || suitable(r)) {
			names = append(names, cobra.CompletionWithDesc(name, about))
		}
	}
	return names, directive
}

func plainWord(text string) bool {
	return text != "" && text[0] != '-' && !strings.Contains(strings.Map(plainRune, text), " ")
}

// plainRune turns what means something to a shell into a space.
func plainRune(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_./", r) {
		return r
	}
	return ' '
}
