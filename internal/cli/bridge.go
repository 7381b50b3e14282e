package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"troupe/internal/bridge"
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
