package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"troupe/internal/api"
	"troupe/internal/client"
	"troupe/internal/render"
)

// app is what commands share: the streams, and a client that is made only when one needs it.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// Each is set if that stream is a terminal.
	stdinTTY, stdoutTTY, stderrTTY bool

	// parsed is set once the command line has made sense.
	parsed bool
	json   bool
	// printErr is the first failure to write a result, which must not pass for success.
	printErr error
	daemon   *client.Client
}

func newApp() *app {
	isTerminal := func(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }
	return &app{
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr,
		stdinTTY: isTerminal(os.Stdin), stdoutTTY: isTerminal(os.Stdout), stderrTTY: isTerminal(os.Stderr),
	}
}

func (a *app) client() (*client.Client, error) {
	var err error
	if a.daemon == nil {
		a.daemon, err = client.New(a.stderr)
	}
	return a.daemon, err
}

func (a *app) close() {
	if a.daemon != nil {
		a.daemon.Close()
	}
}

func call[P, R any](ctx context.Context, a *app, method api.Method[P, R], params P) (result R, _ error) {
	conn, err := a.client()
	if err != nil {
		return result, err
	}
	return method.Call(ctx, conn, params)
}

func (a *app) jsonFlag(cmd *cobra.Command, what string) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print "+what+" as JSON")
}

// print writes a line of results. Whatever a model put in it cannot steer the terminal.
func (a *app) print(text string) {
	_, err := io.WriteString(a.stdout, render.Printable(text)+"\n")
	a.printed(err)
}

func (a *app) printJSON(value any) {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	a.printed(encoder.Encode(value))
}

func (a *app) printed(err error) {
	if err != nil && a.printErr == nil {
		a.printErr = fmt.Errorf("%w; send the output somewhere else, and run the command again", err)
	}
}

func (a *app) progress(format string, args ...any) {
	_, _ = io.WriteString(a.stderr, render.Printable(fmt.Sprintf(format, args...))+"\n")
}

func (a *app) color() bool { return a.stdoutTTY && os.Getenv("NO_COLOR") == "" }
