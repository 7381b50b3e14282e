package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"troupe/internal/bridge"
	"troupe/internal/home"
)

func newBridgeCmd(a *app) *cobra.Command {
	return &cobra.Command{
		Use:    "bridge",
		Short:  "Serve one of troupe's own shims on the standard streams",
		Hidden: true,
		Args:   cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			// A signal to the host's process group, or a reply to a host that has exited, must not cut its quit short.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			bridge.Serve(struct {
				io.ReadCloser
				io.Writer
			}{io.NopCloser(a.stdin), a.stdout})
		},
	}
}

// Installed loaders call this command, so its name and the "entry" that it prints never change.
func newShimCmd(a *app) *cobra.Command {
	setUp := func(troupeHome home.Dir, args []string) (any, error) {
		switch {
		case len(args) == 1 && args[0] == "omp":
			return bridge.SetUpOMP(troupeHome)
		case len(args) == 2 && args[0] == "dsh":
			return bridge.SetUpDSH(troupeHome, args[1])
		}
		return nil, usagef("there is no shim for %q", args)
	}
	return &cobra.Command{
		Use:    "shim omp | dsh CONFIG",
		Short:  "Unpack a shim for its loader",
		Hidden: true,
		RunE: func(_ *cobra.Command, args []string) error {
			troupeHome, err := home.Open()
			if err != nil {
				return err
			}
			setup, err := setUp(troupeHome, args)
			if err == nil {
				a.printJSON(setup)
			}
			return err
		},
	}
}
