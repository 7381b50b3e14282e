package cli

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"troupe/internal/install"
)

func newInstallCmd(a *app) *cobra.Command {
	return hostsCmd("install", "Add troupe to another program",
		ompCmd(a, "install", "Add the dsh_* tools and /dvibe to oh-my-pi", func(omp install.OMP) (string, error) {
			program, err := ownPath()
			if err != nil {
				return "", err
			}
			return omp.Install(program)
		}),
		dshCmd(a, "install", "Add auto-team to your DeepSeek Harness", func(ctx context.Context, d install.DSH) (string, error) {
			program, err := ownPath()
			if err != nil {
				return "", err
			}
			return d.Install(ctx, program)
		}),
		installClientCmd(a, "claude", "Add the dsh_* tools and /dvibe to Claude Code", install.Client.InstallClaude),
		installClientCmd(a, "codex", "Add the dsh_* tools to Codex", install.Client.InstallCodex),
	)
}

func newUninstallCmd(a *app) *cobra.Command {
	return hostsCmd("uninstall", "Remove troupe from another program",
		ompCmd(a, "uninstall", "Remove troupe's extension from oh-my-pi", install.OMP.Uninstall),
		dshCmd(a, "uninstall", "Remove auto-team from your DeepSeek Harness", func(_ context.Context, d install.DSH) (string, error) {
			return d.Uninstall()
		}),
		clientCmd(a, "uninstall", "claude", "Remove troupe's plugin from Claude Code", install.Client.UninstallClaude),
		clientCmd(a, "uninstall", "codex", "Remove troupe's server from Codex", install.Client.UninstallCodex),
	)
}

// hostsCmd is a command whose subcommands are the programs that host troupe.
func hostsCmd(verb, short string, hosts ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:     verb + " PROGRAM",
		Short:   short,
		Example: "  troupe " + verb + " " + hosts[0].Name(),
		RunE: func(*cobra.Command, []string) error {
			return usagef("name omp, claude, codex or dsh; any other program takes `troupe mcp` as an MCP server, in its own settings")
		},
	}
	cmd.AddCommand(hosts...)
	return cmd
}

func ompCmd(a *app, verb, short string, act func(install.OMP) (string, error)) *cobra.Command {
	var omp install.OMP
	cmd := &cobra.Command{
		Use:     "omp",
		Short:   short,
		Example: "  troupe " + verb + " omp --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("omp-dir") && omp.Dir == "" {
				return usagef("--omp-dir is empty")
			}
			report, err := act(omp)
			if err == nil {
				a.print(report)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&omp.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().StringVar(&omp.Dir, "omp-dir", "", "oh-my-pi's agent `directory` (default: $OMP_DIR, else ~/.omp/agent)")
	return cmd
}

func dshCmd(a *app, verb, short string, act func(context.Context, install.DSH) (string, error)) *cobra.Command {
	var dsh install.DSH
	cmd := &cobra.Command{
		Use:     "dsh",
		Short:   short,
		Example: "  troupe " + verb + " dsh --profile web --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !filepath.IsLocal(dsh.Profile) || filepath.Base(dsh.Profile) != dsh.Profile || dsh.Profile == "." {
				return usagef("--profile takes the name of a DSH profile, such as web")
			}
			report, err := act(cmd.Context(), dsh)
			if err == nil {
				a.print(report)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&dsh.DryRun, "dry-run", false, "say what would change, and change nothing")
	cmd.Flags().StringVar(&dsh.Profile, "profile", "web", "the DSH profile's `name`")
	return cmd
}

func clientCmd(a *app, verb, name, short string, act func(install.Client) (string, error)) *cobra.Command {
	var client install.Client
	cmd := &cobra.Command{
		Use:     name,
		Short:   short,
		Example: "  troupe " + verb + " " + name + " --dry-run",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			report, err := act(client)
			if err == nil {
				a.print(report)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&client.DryRun, "dry-run", false, "say what would change, and change nothing")
	return cmd
}

func installClientCmd(a *app, name, short string, act func(c install.Client, program string, allow bool) (string, error)) *cobra.Command {
	var allow bool
	cmd := clientCmd(a, "install", name, short, func(client install.Client) (string, error) {
		program, err := ownPath()
		if err != nil {
			return "", err
		}
		return act(client, program, allow)
	})
	cmd.Flags().BoolVar(&allow, "allow", false, "let all the tools run unasked, not only the read-only ones")
	return cmd
}

// ownPath is this program as the user named it. A package manager's symlink outlives the version that it points at.
func ownPath() (string, error) {
	if path, err := exec.LookPath(os.Args[0]); err == nil {
		return filepath.Abs(path)
	}
	return os.Executable()
}
