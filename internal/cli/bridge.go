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
	setups := map[string]func(home.Dir) (bridge.Setup, error){"omp": bridge.SetUpOMP}
	return &cobra.Command{
		Use:    "shim HOST",
		Short:  "Unpack a shim for its loader",
		Hidden: true,
		Args:   needs("HOST"),
		RunE: func(_ *cobra.Command, args []string) error {
			setUp, known := setups[args[0]]
			if !known {
				return usagef("there is no shim for %q", args[0])
			}
			troupeHome, err := home.Open()
			if err != nil {
				return err
			}
			setup, err := setUp(troupeHome)
			if err == nil {
				a.printJSON(setup)
			}
			return err
		},
	}
}
