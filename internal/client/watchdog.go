package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/gofrs/flock"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/home"
	"troupe/internal/notifier"
	"troupe/internal/socket"
)

const (
	// A daemon is started again after maxRestarts crashes within restartWindow, and not after one more.
	maxRestarts   = 5
	restartWindow = time.Hour
	// restartPause comes before the first try to start it, and doubles for each of the others.
	restartPause = time.Second
	restartTries = 6
	// restartLimit bounds them all, with a daemon that hangs as it starts.
	restartLimit = 10 * time.Minute
)

var (
	errStopped       = errors.New("the user has stopped the daemon")
	errKeepsCrashing = errors.New("it keeps crashing")
)

// Watchdog is the process that keeps the shell's environments in memory for a daemon. If that dies with their runs live,
// it connects as each of those shells would, which starts the next daemon and sets the runs going. Then it exits.
func Watchdog(fromDaemon io.Reader) int {
	log.SetPrefix(fmt.Sprintf("[watchdog %d] ", os.Getpid()))
	var callers []api.Caller
	for lines := json.NewDecoder(fromDaemon); ; {
		var next []api.Caller
		if lines.Decode(&next) != nil {
			break
		}
		callers = next
	}
	troupeHome, err := home.Find()
	if err != nil || len(callers) == 0 {
		return 0
	}
	ctx, cancel := context.WithTimeout(context.Background(), restartLimit)
	defer cancel()
	if err = restart(ctx, troupeHome, callers); err == nil || errors.Is(err, errStopped) {
		return 0
	}
	text := fmt.Sprintf("troupe's daemon has crashed, and is not started again: %v; see %s, and `troupe status` for the runs that wait",
		err, troupeHome.Join(socket.LogFile))
	log.Print(text)
	if cfg, err := config.Load(string(troupeHome), ""); err == nil && cfg.Notify != "" {
		event := notifier.Event{ID: fmt.Sprint("down:", time.Now().UnixMilli()), Kind: notifier.Down, Text: text}
		if err := notifier.Run(context.Background(), cfg.Notify, callers[0].Env, event); err != nil {
			log.Print("notify: ", err)
		}
	}
	return 1
}

func restart(ctx context.Context, troupeHome home.Dir, callers []api.Caller) error {
	now, crashes := time.Now(), 0
	err := withStartLock(ctx, troupeHome, func() error {
		crashes = len(socket.Crashes(troupeHome, now.Add(-restartWindow))) + 1
		return socket.RecordCrash(troupeHome, now)
	})
	if err != nil {
		log.Print("record a crash: ", err)
	}
	log.Print("the daemon died with runs live")
	for try := range restartTries {
		time.Sleep(restartPause << try)
		for len(callers) > 0 {
			if err = attachAs(ctx, troupeHome, callers[0], crashes); err != nil {
				break
			}
			callers = callers[1:]
		}
		if err == nil || errors.Is(err, errStopped) || errors.Is(err, errKeepsCrashing) {
			break
		}
	}
	return err
}

// attachAs never replaces a daemon. Whichever a client has started since the crash is the one that the user wants.
func attachAs(ctx context.Context, troupeHome home.Dir, caller api.Caller, crashes int) error {
	if _, err := os.Stat(troupeHome.Join(socket.StoreFile)); err != nil {
		return errStopped // by removing its home
	}
	return withStartLock(ctx, troupeHome, func() error {
		if _, err := os.Stat(troupeHome.Join(socket.Dir, socket.StoppedFile)); err == nil {
			return errStopped
		}
		l, err := dial(ctx, troupeHome)
		if errors.Is(err, ErrNotRunning) {
			if crashes > maxRestarts {
				return fmt.Errorf("%w (%d times in an hour)", errKeepsCrashing, crashes)
			}
			if err = start(ctx, troupeHome); err == nil {
				l, err = dial(ctx, troupeHome)
			}
		}
		if err != nil {
			return err
		}
		defer l.close()
		_, err = api.Attach.Call(ctx, l, api.Attachment{Caller: caller, Recover: true})
		return err
	})
}

func withStartLock(ctx context.Context, troupeHome home.Dir, f func() error) error {
	lock := flock.New(troupeHome.Join(socket.Dir, socket.StartLock))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	return f()
}

// markStopped keeps the watchdog of a daemon that has crashed from starting the next.
func markStopped(troupeHome home.Dir) {
	_ = os.WriteFile(troupeHome.Join(socket.Dir, socket.StoppedFile), nil, 0o600) // a full disk must not keep a daemon from being stopped
}
