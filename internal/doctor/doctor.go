// Package doctor proves troupe's promises on the user's own machine and DSH.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"troupe/internal/pinned"
	"troupe/internal/render"
	"troupe/internal/sandbox"
	"troupe/internal/scratch"
)

// proofLimit is how long one proof may take before it counts as hung.
const proofLimit = 2 * time.Minute

// Status is how a check came out.
type Status string

// The statuses. Only Failed counts as a failure.
const (
	Passed  Status = "ok"
	Noted   Status = "note"
	Skipped Status = "skip"
	Failed  Status = "FAIL"
)

// Finding is the result of one check.
type Finding struct {
	Status Status
	Check  string
	// Text is what was proved, or what went wrong and how to fix it.
	Text string
}

// Line is the finding as users see it.
func (f Finding) Line() string {
	head := fmt.Sprintf("%-4s  %-9s ", f.Status, f.Check)
	return head + render.Indent(f.Text, strings.Repeat(" ", len(head)))
}

// Options say what to examine, and where to report.
type Options struct {
	// Live adds a short run, with one tool call, on the user's real provider.
	Live     bool
	Report   func(Finding)
	Progress io.Writer
}

type checker struct {
	Options
	user     scratch.User
	failures int
}

// Run reports each finding as it is made, and returns how many were failures.
func Run(ctx context.Context, user scratch.User, o Options) (failures int, _ error) {
	c := &checker{Options: o, user: user}
	c.report(ctx, "settings", "no errors in "+user.Home.Settings()+" or this project's .troupe.yaml", user.ConfigErr)
	found, err := c.findDSH(ctx)
	if c.report(ctx, "dsh", found, err) && c.proveAll(ctx) {
		c.checkProvider(ctx)
	}
	c.checkMachines(ctx)
	return c.failures, context.Cause(ctx)
}

// report shows a check, unless it was interrupted, and returns whether it passed.
func (c *checker) report(ctx context.Context, check, proved string, err error) bool {
	switch {
	case ctx.Err() != nil:
		return false
	case err != nil:
		c.failures++
		c.Report(Finding{Failed, check, err.Error()})
	default:
		c.Report(Finding{Passed, check, proved})
	}
	return err == nil
}

func (c *checker) findDSH(ctx context.Context) (string, error) {
	launch, err := c.user.Launch()
	if err != nil {
		return "", err
	}
	if !launch.Private {
		return fmt.Sprintf("%s%s, with its home in %s", launch.Command[0], version(ctx, launch), launch.Home), nil
	}
	_, err = pinned.Install(ctx, c.user.CacheDir, c.Progress)
	return fmt.Sprintf("troupe's private runtime (%s), with its home in %s", pinned.Version, launch.Home), err
}

// proveAll makes the proofs that need no provider, and returns whether DSH can run a worker at all.
func (c *checker) proveAll(ctx context.Context) bool {
	const claim = "a daemon starts and answers, even where its socket's path is over 104 bytes"
	instance, err := scratch.Open(ctx, c.user, scratch.Options{
		Inherit: scratch.Plugins, HomeName: strings.Repeat("long-", 22), Progress: c.Progress,
	})
	if err != nil {
		return c.report(ctx, "socket", claim,
			fmt.Errorf("%w\nremedy: doctor needs git, and unix sockets and file locks in %s", err, c.user.CacheDir))
	}
	working := c.report(ctx, "socket", claim, nil) && c.prove(ctx, instance)
	if err := instance.Close(); err != nil {
		c.report(context.WithoutCancel(ctx), "clean-up", "", fmt.Errorf("%w\nremedy: remove %s", err, instance.Root))
	}
	return working
}

func (c *checker) prove(ctx context.Context, instance *scratch.Instance) bool {
	var gaps []sandbox.Gap
	for i, p := range proofs {
		switch {
		case p.name == "sandbox" && !c.user.Config.Sandbox:
			c.Report(Finding{Noted, p.name, "`sandbox: off` is set, so workers can write, read and signal whatever you can"})
			continue
		case p.name == "sandbox":
			gaps = c.findSandbox(ctx, instance)
		case p.needsSandbox && !c.user.Config.Sandbox:
			continue
		case slices.Contains(gaps, p.gap):
			c.Report(Finding{Noted, p.name, p.gap.Explain()})
			continue
		}
		limited, cancel := context.WithTimeoutCause(ctx, proofLimit, fmt.Errorf("nothing happened for %s", proofLimit))
		err := p.prove(limited, instance)
		cancel()
		if err != nil {
			err = errors.New(instance.Explain(err) + "\nremedy: " + c.remedy(p))
		}
		switch passed := c.report(ctx, p.name, p.claim, err); {
		case ctx.Err() != nil:
			return false
		case !passed && i == 0:
			c.Report(Finding{Skipped, "the rest", "it needs a worker that runs"})
			return false
		}
	}
	return true
}

func (c *checker) remedy(p proof) string {
	launch, _ := c.user.Launch() // findDSH has reported its error
	remedy := "undo your changes to the patches and profile in " + launch.Home + ", if any; otherwise "
	if launch.Private {
		remedy += "report this output as a fault in troupe"
	} else {
		remedy += "set `runtime: private` in " + c.user.Home.Settings() + " to use troupe's own DSH"
	}
	if p.remedy != "" {
		return p.remedy + "; failing that, " + remedy
	}
	return remedy
}

// inInstance does one job on an instance of its own.
func (c *checker) inInstance(ctx context.Context, inherit scratch.Inherit, job func(*scratch.Instance) error) error {
	instance, err := scratch.Open(ctx, c.user, scratch.Options{Inherit: inherit, Progress: c.Progress})
	if err != nil {
		return err
	}
	if err = job(instance); err != nil {
		err = errors.New(instance.Explain(err))
	}
	return errors.Join(err, instance.Close())
}
