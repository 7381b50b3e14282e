// Package doctor proves troupe's promises on the user's own machine and DSH.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"troupe/internal/pinned"
	"troupe/internal/rehearsal"
	"troupe/internal/run"
)

// proofLimit is how long one proof may take before it counts as hung.
const proofLimit = 2 * time.Minute

// Verdict is how a check came out.
type Verdict string

// The verdicts. Only Failed fails the examination.
const (
	Passed  Verdict = "ok"
	Noted   Verdict = "note"
	Skipped Verdict = "skip"
	Failed  Verdict = "FAIL"
)

// Finding is the result of one check.
type Finding struct {
	Verdict Verdict
	Check   string
	// Text is what was proved, or what went wrong and how to mend it.
	Text string
}

// Line is the finding as users see it.
func (f Finding) Line() string {
	head := fmt.Sprintf("%-4s  %-9s ", f.Verdict, f.Check)
	return head + run.Indent(f.Text, strings.Repeat(" ", len(head)))
}

// Options say what to examine, and where to report.
type Options struct {
	// Live adds one request to the user's real provider.
	Live     bool
	Report   func(Finding)
	Progress io.Writer
}

type examination struct {
	Options
	user     rehearsal.User
	failures int
}

// Examine reports each finding as it is made, and returns how many were failures.
func Examine(ctx context.Context, user rehearsal.User, o Options) (failures int, _ error) {
	e := &examination{Options: o, user: user}
	e.conclude(ctx, "settings", "no errors in "+user.Home.Settings()+" or this project's .troupe.yaml", user.ConfigErr)
	found, err := e.findDSH(ctx)
	if e.conclude(ctx, "dsh", found, err) && e.rehearse(ctx) {
		e.examineProvider(ctx)
	}
	return e.failures, context.Cause(ctx)
}

// conclude reports a check, unless it was interrupted, and returns whether it passed.
func (e *examination) conclude(ctx context.Context, check, proved string, err error) bool {
	switch {
	case ctx.Err() != nil:
		return false
	case err != nil:
		e.failures++
		e.Report(Finding{Failed, check, err.Error()})
	default:
		e.Report(Finding{Passed, check, proved})
	}
	return err == nil
}

func (e *examination) findDSH(ctx context.Context) (string, error) {
	launch, err := e.user.Launch()
	if err != nil {
		return "", err
	}
	if !launch.Private {
		return fmt.Sprintf("%s%s, with its home in %s", launch.Command[0], version(ctx, launch), launch.Home), nil
	}
	_, err = pinned.Install(ctx, e.user.CacheDir, e.Progress)
	return fmt.Sprintf("troupe's private runtime (%s), with its home in %s", pinned.Version, launch.Home), err
}

// rehearse makes the proofs that need no provider, and returns whether DSH can run a worker at all.
func (e *examination) rehearse(ctx context.Context) bool {
	const claim = "a daemon starts and answers, even where its socket's path is over 104 bytes"
	stage, err := rehearsal.Open(ctx, e.user, rehearsal.Options{
		Borrow: rehearsal.Plugins, HomeName: strings.Repeat("long-", 22), Progress: e.Progress,
	})
	if err != nil {
		return e.conclude(ctx, "socket", claim,
			fmt.Errorf("%w\nremedy: doctor needs git, and unix sockets and file locks in %s", err, e.user.CacheDir))
	}
	working := e.conclude(ctx, "socket", claim, nil) && e.prove(ctx, stage)
	if err := stage.Close(); err != nil {
		e.conclude(context.WithoutCancel(ctx), "clean-up", "", fmt.Errorf("%w\nremedy: remove %s", err, stage.Root))
	}
	return working
}

func (e *examination) prove(ctx context.Context, stage *rehearsal.Stage) bool {
	for i, p := range proofs {
		if p.needsSandbox && !e.user.Config.Sandbox {
			e.Report(Finding{Noted, p.name, "`sandbox: off` is set, so workers can write wherever you can"})
			continue
		}
		limited, cancel := context.WithTimeoutCause(ctx, proofLimit, fmt.Errorf("nothing happened for %s", proofLimit))
		err := p.prove(limited, stage)
		cancel()
		if err != nil {
			err = errors.New(stage.Explain(err) + "\nremedy: " + e.remedy(p))
		}
		switch passed := e.conclude(ctx, p.name, p.claim, err); {
		case ctx.Err() != nil:
			return false
		case !passed && i == 0:
			e.Report(Finding{Skipped, "the rest", "it needs a worker that runs"})
			return false
		}
	}
	return true
}

func (e *examination) remedy(p proof) string {
	launch, _ := e.user.Launch() // findDSH has reported its error
	remedy := "undo your changes to the patches and profile in " + launch.Home + ", if any; otherwise "
	if launch.Private {
		remedy += "report this output as a fault in troupe"
	} else {
		remedy += "set `runtime: private` in " + e.user.Home.Settings() + " to use troupe's own DSH"
	}
	if p.remedy != "" {
		return p.remedy + "; failing that, " + remedy
	}
	return remedy
}

// onStage does one job on a stage of its own.
func (e *examination) onStage(ctx context.Context, borrow rehearsal.Borrow, job func(*rehearsal.Stage) error) error {
	stage, err := rehearsal.Open(ctx, e.user, rehearsal.Options{Borrow: borrow, Progress: e.Progress})
	if err != nil {
		return err
	}
	if err = job(stage); err != nil {
		err = errors.New(stage.Explain(err))
	}
	return errors.Join(err, stage.Close())
}
