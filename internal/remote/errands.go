package remote

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"troupe/internal/api"
	"troupe/internal/cluster"
	"troupe/internal/dsh"
	"troupe/internal/local"
	"troupe/internal/node"
	"troupe/internal/render"
	"troupe/internal/run"
)

// The calls that belong to no worker's directory.

// maxTries is how many links, or machines, one call is tried on.
const maxTries = 3

// Resolve refuses a run that no machine could ever take.
func (f *Fleet) Resolve(ctx context.Context, e *local.Environment, r *run.Run, hints api.ModelHints, patient bool) error {
	h, err := f.home()
	switch {
	case err != nil && patient:
		return run.AsError(err, run.SpawnFailed)
	case err != nil:
		return node.ErrNoMachine
	case h == nil && r.On != "":
		return run.Errorf(run.InvalidRequest, "there is no machine %.60q, nor any but this one; add it with `troupe machine add`, or work here with `--on local`", r.On)
	case h == nil:
		return run.Errorf(run.InvalidRequest, "`workers` is 0 in %s, and there is no other machine; add one with `troupe machine add`, or raise `workers`", e.SettingsFile())
	}
	needs, err := needsOfRun(ctx, e, *r, r.On)
	if errors.Is(err, node.ErrNoMachine) && r.On != "" {
		return run.Errorf(run.InvalidRequest, "it cannot work on %s: %v; change that, or work here with `--on local`", r.On, err)
	} else if err != nil {
		return err
	}
	changed := h.Changed()
	present, err := f.awaitNodes(ctx, e, h, needs, r.On, patient)
	if err != nil {
		return err
	}
	return f.resolved.resolve(changed, e.AsGuest(), needs, r, hints, func() (none run.Spec, refusal error) {
		for _, n := range present[:min(len(present), maxTries)] {
			v := f.visit(e, n.Name, rand.Text(), nil)
			spec, err := ask(ctx, v, resolve, resolving{r.Spec, hints})
			if v.close(); err == nil {
				return spec, nil
			} else if !node.IsCutOff(err) {
				refusal = cmp.Or(refusal, err)
			}
		}
		return none, cmp.Or(refusal, node.ErrNoMachine)
	})
}

// awaitNodes lets those answer that are there. With patient set, it waits a lease for one that is not.
func (f *Fleet) awaitNodes(ctx context.Context, e *local.Environment, h *cluster.Home, needs cluster.Needs, named string, patient bool) ([]cluster.Status, error) {
	lease, stop := withLease(ctx, e)
	defer stop()
	for settled := h.Settled(); ; {
		changed := h.Changed()
		present, absent := matching(h, needs)
		switch {
		case len(present) > 0:
			return present, nil
		case settled != nil:
		case named != "" && len(absent) == 0 && !slices.Contains(f.added(), named):
			names := append(convert(h.Nodes(), func(n cluster.Status) string { return n.Name }), f.added()...)
			return nil, run.Errorf(run.InvalidRequest, "there is no machine %.60q; name one of %s, or start its node",
				named, render.List(slices.Compact(slices.Sorted(slices.Values(append(names, run.Here))))))
		case !patient:
			return nil, node.ErrNoMachine
		}
		select {
		case <-changed:
		case <-settled:
			settled = nil
		case <-lease.Done():
			return nil, cmp.Or[error](context.Cause(ctx), run.Errorf(run.SpawnFailed, "no machine that could take the run is connected; see `troupe machine list`"))
		}
	}
}

// Ping uses the machine's own key.
func (f *Fleet) Ping(ctx context.Context, e *local.Environment, machine string, model run.Model) (dsh.Exchange, error) {
	v := f.visit(e, machine, rand.Text(), nil)
	defer v.close()
	return ask(ctx, v, ping, model)
}

// checkers are the nodes whose verdict would count.
func checkers(h *cluster.Home, needs cluster.Needs) []cluster.Status {
	present, _ := matching(h, needs)
	return slices.DeleteFunc(present, func(n cluster.Status) bool { return n.Problem != "" })
}

// preferred narrows a check's needs to the machines that it prefers, unless those are all. Each set of names has a queue of its own.
func preferred(h *cluster.Home, needs cluster.Needs, check node.Verification) cluster.Needs {
	all, names := checkers(h, needs), []string{}
	for _, n := range all {
		if check.Prefer == nil || check.Prefer(n.Name) {
			names = append(names, n.Name)
		}
	}
	if len(names) < len(all) && (len(names) > 0 || check.Elsewhere) {
		needs.Names = names
	}
	return needs
}

// Spare costs nothing on one machine.
func (f *Fleet) Spare(ctx context.Context, e *local.Environment, rules run.Rules) int {
	h, _ := f.lastHome() // one that cannot be reached has none
	if h == nil {
		return 0
	}
	free := slices.DeleteFunc(checkers(h, needsOfCheck(e, rules)), func(n cluster.Status) bool { return n.Checking })
	if len(free) == 0 || e.StaysHere(ctx, rules) != nil {
		return 0
	}
	return len(free)
}

// Verify begins again elsewhere if the machine is lost, since that is no verdict.
func (f *Fleet) Verify(ctx context.Context, e *local.Environment, check node.Verification, report node.Reporter) (verdict node.Verdict, _ error) {
	h, _ := f.lastHome() // one that cannot be reached has no machine
	needs := needsOfCheck(e, check.Rules)
	if h == nil || len(checkers(h, preferred(h, needs, check))) == 0 {
		return verdict, node.ErrNoMachine
	}
	err := e.StaysHere(ctx, check.Rules)
	if err != nil {
		return verdict, err
	}
	for range maxTries {
		if verdict, err = f.verifyOnce(ctx, e, h, preferred(h, needs, check), check, report); !node.IsCutOff(err) {
			break
		}
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, node.ErrNoMachine) { // what keeps one machine from checking need not keep this one
		err = fmt.Errorf("%w: %s", node.ErrNoMachine, err.Error())
	}
	return verdict, err
}

func (f *Fleet) verifyOnce(ctx context.Context, e *local.Environment, h *cluster.Home, needs cluster.Needs, check node.Verification, report node.Reporter) (none node.Verdict, _ error) {
	holder := rand.Text()
	job := h.Offer(needs, holder, false)
	defer job.Release()
	for taken := false; !taken; {
		changed := h.Changed()
		if len(checkers(h, needs)) == 0 {
			return none, node.ErrNoMachine
		}
		select {
		case <-job.Ready():
			taken = true
		case <-changed:
		case <-ctx.Done():
			return none, context.Cause(ctx)
		}
	}
	machine, slot, err := job.Result()
	if err != nil {
		return none, err
	}
	v := f.visit(e, machine, holder, report)
	defer v.close()
	check.Slot = slot
	var verdict node.Verdict
	err = v.offerCopies(ctx, check.Rules.Copy, func(digest string) (err error) {
		verdict, err = ask(ctx, v, verify, checking{check, digest, v.usualRefs(ctx)})
		return err
	})
	if verdict.Machine = machine; verdict.Fault != nil {
		verdict.Fault.Machine = machine
	}
	return verdict, err
}
