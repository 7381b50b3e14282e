package crew

import (
	"context"
	"fmt"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/internal/worker"
)

// Catalog is the models that a client's workers can use.
type Catalog struct {
	// Default is what a run gets when it names no model.
	Default run.Model       `json:"default"`
	Models  []dsh.ModelInfo `json:"models"`
}

// Models asks the client's DSH what it has.
func (cl *Client) Models(ctx context.Context) (Catalog, error) {
	var catalog Catalog
	place, err := cl.Place()
	if err != nil {
		return catalog, err
	}
	choice, err := worker.ParseChoice(place.Config.Model)
	if err != nil {
		return catalog, err
	}
	host, release, err := cl.crew.hosts.Acquire(ctx, place.Launch, place.Config.IdleExit)
	if err != nil {
		return catalog, err
	}
	defer release()
	if catalog.Models, err = host.Models(ctx); err != nil {
		return catalog, err
	}
	// A configured model that DSH lacks is why users come here, so the list must still appear.
	if model, err := choice.Resolve(ctx, host); err == nil {
		catalog.Default = model
	}
	return catalog, nil
}

// ModelHints are what a director's host says about models, in that host's names.
type ModelHints struct {
	// Role is the host's setting for workers as the user wrote it, and RoleModel the provider/model that the host makes of it.
	Role      string `json:"role,omitempty"`
	RoleModel string `json:"roleModel,omitempty"`
	// Session is the director's own provider/model, and Effort its effort.
	Session string `json:"session,omitempty"`
	Effort  string `json:"effort,omitempty"`
}

// HintedModel is the spec for a run that names no model. It is empty where the settings or DSH's default apply.
// The role comes before the settings and must exist; the session's model comes after them, if DSH knows it.
func (cl *Client) HintedModel(ctx context.Context, hints ModelHints) (string, error) {
	place, err := cl.Place()
	if err != nil {
		return "", err
	}
	choices := worker.Inherit(hints.Role[strings.LastIndexByte(hints.Role, ':')+1:], hints.Role, hints.RoleModel)
	switch {
	case hints.Role != "" && len(choices) == 0:
		return "", run.Errorf(run.InvalidModel,
			"the role modelRoles.dsh is %.200q, which names no model; write <provider>/<model>[:<effort>]", hints.Role)
	case hints.Role == "" && place.Config.Model == "":
		choices = worker.Inherit(hints.Effort, hints.Session)
	}
	if len(choices) == 0 {
		return "", nil
	}
	if err := place.Launch.CheckKey(""); err != nil {
		return "", err
	}
	host, release, err := cl.crew.hosts.Acquire(ctx, place.Launch, place.Config.IdleExit)
	if err != nil {
		return "", err
	}
	defer release()
	spec, err := worker.FirstKnown(ctx, host, choices)
	switch {
	case !run.HasCode(err, run.ModelNotFound):
		return spec, err
	case hints.Role != "":
		return "", fmt.Errorf("the role modelRoles.dsh is %.200q: %w", hints.Role, err)
	}
	return "", nil
}
