package daemon

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"troupe/internal/home"
	"troupe/internal/socket"
)

// Main is the daemon's process. On fd 3 it tells the client that started it that it is ready, or why not.
func Main() int {
	syscall.CloseOnExec(3)
	logTo(os.Stderr)
	starter := os.NewFile(3, "starter")
	ctx, release := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	defer release()
	troupeHome, err := home.Open()
	if err == nil {
		err = Serve(ctx, troupeHome, func() {
			_, _ = starter.WriteString(socket.ReadyWord) // the starter may have gone
			_ = starter.Close()
		})
	}
	if err != nil {
		_, _ = fmt.Fprint(io.MultiWriter(os.Stderr, starter), err, "\n")
		return 1
	}
	return 0
}
