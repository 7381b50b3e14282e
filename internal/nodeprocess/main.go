// Package nodeprocess is the process of a node, whether `troupe node` or the daemon's ssh has started it.
package nodeprocess

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"troupe/internal/cluster"
	"troupe/internal/config"
	"troupe/internal/home"
	"troupe/internal/leash"
	"troupe/internal/machines"
	"troupe/internal/remote"
	"troupe/internal/render"
)

// Main takes the arguments after machines.NodeCommand.
func Main(args []string) int {
	if len(args) == 1 && args[0] == environmentCommand {
		return printEnvironment()
	}
	if err := serve(args); err != nil {
		// The daemon shows the last line.
		fmt.Fprintln(os.Stderr, "troupe:", strings.Join(strings.Fields(render.Printable(err.Error())), " "))
		return 1
	}
	return 0
}

func serve(args []string) error {
	fd, err := strconv.Atoi(strings.Join(args, " "))
	if err != nil || fd < 0 {
		return fmt.Errorf("%s is for troupe's own use: see troupe node --help", machines.NodeCommand)
	}
	source := os.NewFile(uintptr(fd), "start")
	if fd == 0 {
		if source, err = takeOver(0); err != nil {
			return err
		}
	}
	input := bufio.NewReader(source)
	var start machines.Start
	if line, err := input.ReadBytes('\n'); err != nil || json.Unmarshal(line, &start) != nil {
		return errors.New("the node got no instructions; see that nothing in the shell's start-up files reads standard input")
	}
	if leash.Leashed(os.Getpid()) {
		return errors.New("a worker cannot start a node; run this in a shell of your own")
	}

	stopping := []os.Signal{syscall.SIGTERM, os.Interrupt}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stopping = append(stopping, syscall.SIGHUP)
	}
	signalled, release := signal.NotifyContext(context.Background(), stopping...)
	defer release()
	// A log that nobody reads must not end a clean stop, and commands must not inherit an ignored SIGHUP.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	ctx, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	context.AfterFunc(signalled, func() { stop(nil) })
	context.AfterFunc(ctx, func() { time.AfterFunc(remote.StopLimit, func() { os.Exit(1) }) }) // the supervisors end what is left

	switch {
	case start.Prove:
		return prove(ctx, start)
	case start.URL != "":
		_ = source.Close()
		err = join(ctx, start)
	default:
		err = serveOverSSH(ctx, stop, start, input)
	}
	if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
		return nil
	} else if cause != nil {
		return cause
	}
	return err
}

func join(ctx context.Context, start machines.Start) error {
	troupeHome, err := home.Open()
	if err != nil {
		return err
	}
	login, err := machines.ClusterLogin(troupeHome, start.URL, config.Secret(start.Credentials))
	if err != nil {
		return err
	}
	// Wrong credentials should not wait for a runtime's download.
	conn, err := cluster.Connect(ctx, login)
	if err != nil {
		return err
	}
	defer conn.Close()
	options, err := prepare(ctx, start)
	if err != nil {
		return err
	}
	options.Started = func() {
		slog.Info("joined", "cluster", start.URL, "name", options.Name, "slots", options.Slots, "version", options.Version)
	}
	defer slog.Info("stopped")
	return remote.Serve(ctx, conn, options)
}

// prepare readies this machine for workers.
func prepare(ctx context.Context, start machines.Start) (o remote.Options, _ error) {
	m, err := examine()
	if err != nil {
		return o, err
	}
	if err := m.ready(ctx); err != nil {
		return o, err
	}
	if err := m.checkKey(""); err != nil && start.URL != "" {
		slog.Warn("runs on DeepSeek's models need a key in this process's environment", "error", err)
	}
	version, err := machines.Version()
	return remote.Options{Home: m.home, Name: start.Name, Version: version, Slots: cmp.Or(start.Slots, machines.DefaultSlots()), Env: m.launch.Env}, err
}
