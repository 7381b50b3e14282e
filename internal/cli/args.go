package cli

import (
	"context"
	"io"
	"strings"

	"troupe/internal/api"

	"github.com/spf13/cobra"
)

// needs is a cobra.PositionalArgs whose errors name the arguments.
func needs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usagef("missing %s", strings.Join(names[len(args):], " and "))
		case len(args) > len(names):
			return usagef("too many arguments; put quotes around a %s that has spaces", names[len(names)-1])
		}
		return nil
	}
}

// text is an argument, or standard input for "-". It reads just past the limit, for the daemon to refuse.
func (a *app) text(ctx context.Context, arg string) (string, error) {
	if arg != "-" {
		return arg, nil
	}
	return interruptible(ctx, func() (string, error) {
		var text strings.Builder
		_, err := io.Copy(&text, io.LimitReader(a.stdin, api.MaxText+1))
		return text.String(), err
	})
}

// interruptible lets Ctrl-C end a read that cannot be cancelled.
func interruptible(ctx context.Context, read func() (string, error)) (string, error) {
	type result struct {
		text string
		err  error
	}
	done := make(chan result, 1)
	go func() {
		text, err := read()
		done <- result{text, err}
	}()
	select {
	case r := <-done:
		return r.text, r.err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func optionalRun(args []string) (string, error) {
	if len(args) > 0 && args[0] == "" {
		return "", usagef("RUN is empty")
	}
	return strings.Join(args, ""), nil
}
