package leash

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"time"
)

// drainLimit is how long a command's output stays open after its exit, for the likes of `> >(tee log)`.
const drainLimit = 3 * time.Second

// Run runs one command, with both its streams going to output, and then ends the leash. So does the end of ctx.
func (l *Leash) Run(ctx context.Context, request Request, output io.Writer) (Exit, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return Exit{}, errors.Join(err, l.End(ctx))
	}
	defer closeAll(reader)
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(output, reader) // It ends at the deadline below, if not before.
		close(drained)
	}()

	exit, err := l.call(ctx, request, writer)
	_ = reader.SetReadDeadline(time.Now().Add(drainLimit))
	select {
	case <-drained:
	case <-ctx.Done():
	}
	err = errors.Join(err, l.End(context.WithoutCancel(ctx)))
	<-drained
	return exit, err
}

// call does in the daemon what a client does. It closes output.
func (l *Leash) call(ctx context.Context, request Request, output *os.File) (Exit, error) {
	defer closeAll(output)
	input, err := os.Open(os.DevNull)
	if err != nil {
		return Exit{}, err
	}
	defer closeAll(input)
	channel, theirs, err := SocketPair()
	if err != nil {
		return Exit{}, err
	}
	defer func() { _ = channel.Close() }()
	defer context.AfterFunc(ctx, func() {
		if l.End(context.WithoutCancel(ctx)) != nil {
			_ = channel.Close() // The command may never exit. Run's own End reports that.
		}
	})()

	var exit Exit
	var callErr error
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		if callErr = request.write(channel); callErr == nil {
			callErr = json.NewDecoder(channel).Decode(&exit)
		}
	}()
	err = l.serve([]*os.File{theirs, input, output, output}, finished)
	closeAll(theirs)
	<-finished
	switch {
	case callErr == nil:
		return exit, nil
	case errors.Is(err, errEnded), errors.Is(err, errParentKilled):
		return Exit{Code: exitRefused, Problem: err.Error()}, nil
	}
	return Exit{}, errors.Join(err, callErr)
}
