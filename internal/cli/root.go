// Package cli is troupe's command line. Results go to standard output and progress to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"troupe/internal/run"
)

// exitStatus ends a command that has already said all there is to say.
type exitStatus int

const (
	exitFailed       exitStatus = 1
	exitUsage        exitStatus = 2
	exitQuestion     exitStatus = 3
	exitStillRunning exitStatus = 4
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a command line that makes no sense.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// signalEcho is how long a repeated signal counts as the first. timeout(1) sends each twice, and
// to die of the second would leave the run going.
const signalEcho = 500 * time.Millisecond

// Main runs a command line, and returns its exit status.
func Main(args []string) int {
	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(ctx, func() { time.AfterFunc(signalEcho, release) }) // a second Ctrl-C ends the process
	a := newApp()
	defer a.close()
	return int(a.execute(ctx, args))
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "troupe",
		Short: "Hand work to DeepSeek Harness workers",
		Long: "troupe hands briefs to persistent DeepSeek Harness workers, and relays their questions and results.\n\n" +
			"RUN is a run's id, a unique prefix of it, or its label. Text given as - is read from standard input.\n" +
			"Exit status: 0 done, 1 error, 2 usage, 3 a question waits, 4 still running.",
		Example:       "  troupe demo\n  troupe run \"add a test for the parser and make it pass\"",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRun: func(*cobra.Command, []string) {
			a.parsed = true
		},
	}
	root.AddCommand(
		newRunCmd(a), newSpawnCmd(a), newWaitCmd(a), newSendCmd(a), newAnswerCmd(a), newKillCmd(a),
		newStatusCmd(a), newListCmd(a), newLogsCmd(a), newModelsCmd(a), newUsageCmd(a), newDoctorCmd(a), newDemoCmd(a), newDaemonCmd(a),
		newDiffCmd(a), newUndoCmd(a), newDropCmd(a), newLandCmd(a), newGCCmd(a),
		newMCPCmd(a), newInstallCmd(a), newUninstallCmd(a), newBridgeCmd(a), newShimCmd(a),
		newCompletionCmd(a), newTopCmd(a), newInitCmd(a), newTeamCmd(a), newRetryCmd(a), newMachineCmd(a), newNodeCmd(),
	)
	arrangeHelp(root)
	addCompletions(root)
	explainMistakes(root)
	return root
}

// execute is the one place that prints errors and picks the exit status.
func (a *app) execute(ctx context.Context, args []string) exitStatus {
	root := newRoot(a)
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = a.printErr
	}
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return status
	}
	if _, ok := errors.AsType[usageError](err); ok || !a.parsed {
		a.progress("troupe: %v\nSee '%s --help'.", err, cmd.CommandPath())
		return exitUsage
	}
	failure := run.AsError(err, run.Internal)
	if ctx.Err() != nil {
		failure = run.Errorf(run.KilledByRequest, "interrupted")
	}
	// With --json a refusal stands where the envelope would, so that a script reads one stream.
	if a.json {
		a.printJSON(run.Failure(failure))
	} else {
		a.progress("%s", failure.Line())
	}
	// No one foresaw some of these, so their messages cannot all have a remedy.
	if failure.Code == run.Internal && a.printErr == nil && cmd.Name() != "doctor" {
		a.progress("to check this machine: troupe doctor")
	}
	return exitFailed
}
