package directors

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"troupe/internal/render"
	"troupe/internal/run"
	"troupe/internal/store"
)

const (
	// maxChoices is how many runs an ambiguous name's error lists.
	maxChoices = 10
	// maxQuoted is how much of an unknown name its error repeats.
	maxQuoted = 200
	// maxTypos is how many letters a label may be from a name that was meant for it.
	maxTypos = 2
)

// find resolves a run's id, its label, "lead" or a unique prefix of its id, in that order, among the project's runs.
// Of several directors' workers with one label, the caller's own is meant, or else the only one that is not settled.
func (cl *Client) find(name string, missing run.Code) (run.Run, error) {
	if name == "" {
		return run.Run{}, run.Errorf(run.InvalidRequest, "name a run by its id or label")
	}
	st := cl.reg.store
	r, err := st.Run(name)
	switch {
	case err == nil && (r.Project == cl.Project || r.Director == cl.Caller.Director || isGone(r.Project)):
		return r, nil
	case err == nil:
		return run.Run{}, run.Errorf(missing, "run %s belongs to the project in %s; name it from there", r.ID, r.Project)
	case !errors.Is(err, store.ErrNotFound):
		return run.Run{}, err
	}
	matches, err := st.NewestLabelled(cl.Project, name)
	own := slices.IndexFunc(matches, func(r run.Run) bool { return r.Director == cl.Caller.Director })
	if name == string(run.KindLead) && (own < 0 || cl.isShell() && matches[own].Settled()) {
		if lead, err := st.NewestLead(cl.Project); err == nil && (len(matches) == 0 || lead.Unfinished()) {
			return lead, nil
		}
	}
	if own >= 0 {
		return matches[own], nil
	}
	if open := slices.DeleteFunc(slices.Clone(matches), run.Run.Settled); len(open) == 1 {
		return open[0], nil
	}
	if err == nil && len(matches) == 0 {
		matches, err = st.WithPrefix(cl.Project, name, maxChoices)
	}
	switch {
	case err != nil:
		return run.Run{}, err
	case len(matches) == 0:
		return run.Run{}, run.Errorf(missing, "no run in this project has the id or label %q; %s", render.Cut(name, maxQuoted), cl.guess(name))
	case len(matches) == 1:
		return matches[0], nil
	}
	var choices []string
	for _, r := range matches[max(0, len(matches)-maxChoices):] {
		choices = append(choices, fmt.Sprintf("%s (%s)", r.ID, strings.TrimSpace(r.Label+" "+string(r.State))))
	}
	return run.Run{}, run.Errorf(run.InvalidRequest, "%q could mean %s; use one of these ids", name, strings.Join(choices, " or "))
}

// guess is the remedy for a name that was mistyped, or typed in the wrong directory.
func (cl *Client) guess(name string) string {
	active, _ := cl.reg.store.Active() // the remedy can do without either
	history, _ := cl.reg.store.History(cl.Project)
	if i := slices.IndexFunc(active, func(r run.Run) bool { return r.Label == name }); i >= 0 {
		return "one in " + active[i].Project + " has, so name it from there"
	}
	remedy, fewest, typed := "list the runs to see their names", maxTypos+1, strings.ToLower(render.Cut(name, maxQuoted))
	for _, r := range slices.Backward(history) {
		if typos := levenshtein.ComputeDistance(typed, strings.ToLower(r.Label)); r.Label != "" && typos < min(fewest, len(typed)) {
			remedy, fewest = fmt.Sprintf("did you mean %q?", r.Label), typos
		}
	}
	return remedy
}

// isGone is true of a project that nobody can name a run from any more.
func isGone(project string) bool {
	_, err := os.Stat(project)
	return errors.Is(err, fs.ErrNotExist)
}
