package crew

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
)

// modelChoice is a model that was asked for. Its zero value is DSH's default.
type modelChoice struct {
	run.Model
	// inherited means that nobody picked the effort for this model, so the nearest will do.
	inherited bool
}

func parseChoice(spec string) (modelChoice, error) {
	if spec == "" {
		return modelChoice{}, nil
	}
	model, err := run.ParseModel(spec)
	return modelChoice{Model: model}, err
}

// resolve checks the choice against the host, and fills in what will be sent to the provider.
func (choice modelChoice) resolve(ctx context.Context, host dsh.Host) (run.Model, error) {
	if choice.Model == (run.Model{}) {
		model, err := host.DefaultModel(ctx)
		if err != nil {
			return model, err
		}
		choice = modelChoice{Model: model, inherited: true}
	}
	model := choice.Model
	info, err := host.Describe(ctx, model.Provider, model.Name)
	switch {
	case err != nil:
		return model, err
	case model.Effort == "":
		model.Effort = info.DefaultEffort
	case slices.Contains(info.Efforts, model.Effort):
	case choice.inherited:
		model.Effort = run.NearestEffort(model.Effort, info.Efforts)
	default:
		return model, run.Errorf(run.ModelNotFound, "%s/%s has no effort %q; it has: %s",
			model.Provider, model.Name, model.Effort, cmp.Or(strings.Join(info.Efforts, ", "), "none"))
	}
	return model, nil
}

// Catalog is the models that a client's workers can use.
type Catalog struct {
	// Default is what a run gets when it names no model.
	Default run.Model       `json:"default"`
	Models  []dsh.ModelInfo `json:"models"`
}

// Models asks the client's DSH what it has.
func (cl *Client) Models(ctx context.Context) (Catalog, error) {
	var catalog Catalog
	place, err := cl.place(cl.project, cl.Dir)
	if err != nil {
		return catalog, err
	}
	choice, err := parseChoice(place.Config.Model)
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
	if model, err := choice.resolve(ctx, host); err == nil {
		catalog.Default = model
	}
	return catalog, nil
}
