package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/cluster"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/machines"
	"troupe/internal/render"
	"troupe/internal/run"
)

func newMachineCmd(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "machine add|list|remove",
		Short:   "Have other machines take a share of the work, through your ssh",
		Example: "  troupe machine add me@mini\n  troupe machine list",
		RunE:    func(*cobra.Command, []string) error { return usagef("say add, list or remove") },
	}
	var addition machines.Addition
	add := &cobra.Command{
		Use:   "add HOST",
		Short: "Put troupe on a machine, prove it there, and keep it connected",
		Long: "Put this version of troupe on a machine that ssh reaches without a prompt, prove it with `troupe doctor`, and\n" +
			"have it take worktree runs and checks. It uses the key that your login shell has there. Adding it again updates it.",
		Example: "  troupe machine add me@mini\n  troupe machine add ssh://me@10.0.0.5:2222 --name vm --slots 8",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkNodeFlags(cmd, addition.Name, addition.Slots); err != nil {
				return err
			}
			addition.Host = args[0]
			return a.addMachine(cmd.Context(), addition)
		},
	}
	nodeFlags(add, &addition.Name, &addition.Slots)
	add.Flags().StringVar(&addition.Binary, "binary", "", "this version's executable or release archive for another platform, as a `file`")
	list := &cobra.Command{
		Use:     "list",
		Short:   "List this machine and the nodes, and what keeps any from working",
		Example: "  troupe machine list --json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.listMachines(cmd.Context()) },
	}
	a.jsonFlag(list, "the machines")
	cmd.AddCommand(add, list, &cobra.Command{
		Use:     "remove NAME",
		Short:   "Stop using an added machine; its runs go on elsewhere",
		Example: "  troupe machine remove mini",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.removeMachine(cmd.Context(), args[0]) },
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) (added []string, _ cobra.ShellCompDirective) {
			if troupeHome, err := home.Find(); err == nil && len(args) == 0 {
				added, _ = machines.Names(troupeHome)
			}
			return added, cobra.ShellCompDirectiveNoFileComp
		},
	})
	return cmd
}

func nodeFlags(cmd *cobra.Command, name *string, slots *int) {
	cmd.Flags().StringVar(name, "name", "", "what to call the machine (default: the host's name)")
	cmd.Flags().IntVar(slots, "slots", 0, "how many runs it takes at once (default: twice its cores, at most 16)")
}

func checkNodeFlags(cmd *cobra.Command, name string, slots int) error {
	if cmd.Flags().Changed("slots") && (slots < 1 || slots > machines.MaxSlots) {
		return usagef("--slots takes a number from 1 to %d", machines.MaxSlots)
	}
	if err := cluster.CheckName(name); cmd.Flags().Changed("name") && err != nil {
		return usagef("--name: %w", err)
	}
	return nil
}

// machineNames completes --on.
func machineNames(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	names := []string{run.Here}
	if troupeHome, err := home.Find(); err == nil {
		nodes, joined := machines.Names(troupeHome)
		if cfg, _ := config.Load(string(troupeHome), ""); cfg.Cluster != "" {
			nodes = joined
		}
		names = append(names, nodes...)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// usersHome is for commands that change what the daemon does without asking it, and so without its own guard against workers.
func usersHome() (home.Dir, error) {
	if leash.Leashed(os.Getpid()) {
		return "", run.Errorf(run.InvalidRequest, "a worker cannot add, remove or start a node; run this in a shell of your own")
	}
	return home.Open()
}

func (a *app) addMachine(ctx context.Context, addition machines.Addition) error {
	troupeHome, err := usersHome()
	if err != nil {
		return err
	}
	addition.Env, addition.Progress = dsh.ParseEnv(os.Environ()), func(line string) { a.progress("%s", line) }
	record, err := machines.Add(ctx, troupeHome, addition)
	if err != nil {
		return err
	}
	a.progress("starting its node")
	all, err := call(ctx, a, api.Machines, api.MachinesRequest{Await: record.Name})
	if err != nil {
		return err
	}
	var node api.Machine
	if i := slices.IndexFunc(all, func(m api.Machine) bool { return m.Name == record.Name }); i >= 0 {
		node = all[i]
	}
	if node.State != api.MachinePresent {
		return run.Errorf(run.SetupFailed, "%s is added, but its node has not come: %s\nThe daemon keeps trying. See `troupe machine list`, or `troupe machine remove %[1]s`.",
			record.Name, cmp.Or(node.Problem, all[0].Problem, "it does not say why"))
	}
	a.print("added " + node.Line())
	if node.Platform != machines.Platform {
		a.progress("Checks count on it only if `machines.platforms` in %s has %s.", troupeHome.Settings(), node.Platform)
	}
	return nil
}

func (a *app) listMachines(ctx context.Context) error {
	all, err := call(ctx, a, api.Machines, api.MachinesRequest{})
	switch {
	case err != nil:
		return err
	case a.json:
		a.printJSON(all)
	case a.stdoutTTY:
		rows := table{{"NAME", "PLATFORM", "BUSY", "STATE", "HOST"}}
		for _, m := range all {
			rows.add(m.Name, m.Platform, fmt.Sprintf("%d/%d", m.Busy, m.Slots), m.State, m.Host)
		}
		a.printTable(rows)
		for _, m := range all {
			if m.Problem != "" { // the table would cut off its remedy
				a.print(m.Name + ": " + render.Indent(m.Problem, "  "))
			}
		}
	default:
		for _, m := range all {
			a.print(m.Line())
		}
	}
	return nil
}

func (a *app) removeMachine(ctx context.Context, name string) error {
	troupeHome, err := usersHome()
	if err != nil {
		return err
	}
	record, err := machines.Remove(troupeHome, name)
	if err != nil {
		return err
	}
	if _, err := client.Inspect(ctx, troupeHome); !errors.Is(err, client.ErrNotRunning) {
		if _, err := call(ctx, a, api.Machines, api.MachinesRequest{Await: record.Name}); err != nil {
			return err
		}
	}
	a.print(fmt.Sprintf("removed %s; its runs go on elsewhere; one with --on %[1]s ends, and can be resumed with another\nIts files stay on %[2]s, in %[3]s.", record.Name, record.Host, strings.Join(record.Files(), " and ")))
	return nil
}
