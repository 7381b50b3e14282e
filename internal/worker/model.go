package worker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
)

// ModelChoice is a model that was asked for. Its zero value is DSH's default.
type ModelChoice struct {
	run.Model
	// inherited means that nobody picked the effort for this model, so the nearest will do.
	inherited bool
}

// ParseChoice reads a model spec, which may be empty.
func ParseChoice(spec string) (ModelChoice, error) {
	if spec == "" {
		return ModelChoice{}, nil
	}
	model, err := run.ParseModel(spec)
	return ModelChoice{Model: model}, err
}

// Resolve checks the choice against the host, and fills in what will be sent to the provider.
func (choice ModelChoice) Resolve(ctx context.Context, host dsh.Host) (run.Model, error) {
	if choice.Model == (run.Model{}) {
		model, err := host.DefaultModel(ctx)
		if err != nil {
			return model, err
		}
		choice = ModelChoice{Model: model, inherited: true}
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

// Inherit reads the specs that name a model. One without an effort gets this one, if it is an effort.
func Inherit(effort string, specs ...string) []ModelChoice {
	var choices []ModelChoice
	for _, spec := range specs {
		model, err := run.ParseModel(spec)
		if err != nil {
			continue
		}
		if withEffort, _ := run.ParseModel(spec + ":" + effort); withEffort.Name == model.Name {
			model.Effort = cmp.Or(model.Effort, withEffort.Effort)
		}
		choices = append(choices, ModelChoice{Model: model, inherited: true})
		if model.Provider == "deepseek" {
			model.Provider = dsh.DefaultProvider
			choices = append(choices, ModelChoice{Model: model, inherited: true})
		}
	}
	return choices
}

// FirstKnown is the spec of the first choice that the host can call.
func FirstKnown(ctx context.Context, host dsh.Host, choices []ModelChoice) (_ string, err error) {
	for _, choice := range choices {
		var model run.Model
		if model, err = choice.Resolve(ctx, host); err == nil {
			return model.String(), nil
		} else if !run.HasCode(err, run.ModelNotFound) {
			break
		}
	}
	return "", err
}
