package crew

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
)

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
	place, err := cl.place(cl.project, cl.Dir)
	if err != nil {
		return "", err
	}
	choices := inherit(hints.Role[strings.LastIndexByte(hints.Role, ':')+1:], hints.Role, hints.RoleModel)
	switch {
	case hints.Role != "" && len(choices) == 0:
		return "", run.Errorf(run.InvalidModel,
			"the role modelRoles.dsh is %.200q, which names no model; write <provider>/<model>[:<effort>]", hints.Role)
	case hints.Role == "" && place.Config.Model == "":
		choices = inherit(hints.Effort, hints.Session)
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
	spec, err := firstKnown(ctx, host, choices)
	switch {
	case !run.HasCode(err, run.ModelNotFound):
		return spec, err
	case hints.Role != "":
		return "", fmt.Errorf("the role modelRoles.dsh is %.200q: %w", hints.Role, err)
	}
	return "", nil
}

// inherit reads the specs that name a model. One without an effort gets this one, if it is an effort.
func inherit(effort string, specs ...string) []modelChoice {
	var choices []modelChoice
	for _, spec := range specs {
		model, err := run.ParseModel(spec)
		if err != nil {
			continue
		}
		if withEffort, _ := run.ParseModel(spec + ":" + effort); withEffort.Name == model.Name {
			model.Effort = cmp.Or(model.Effort, withEffort.Effort)
		}
		choices = append(choices, modelChoice{Model: model, inherited: true})
		if model.Provider == "deepseek" {
			model.Provider = "deepseek-official"
			choices = append(choices, modelChoice{Model: model, inherited: true})
		}
	}
	return choices
}

func firstKnown(ctx context.Context, host dsh.Host, choices []modelChoice) (_ string, err error) {
	for _, choice := range choices {
		var model run.Model
		if model, err = choice.resolve(ctx, host); err == nil {
			return model.String(), nil
		} else if !run.HasCode(err, run.ModelNotFound) {
			break
		}
	}
	return "", err
}

// Warm boots the client's DSH ahead of its first spawn, which reports whatever is wrong. It installs nothing.
func (cl *Client) Warm(ctx context.Context) {
	place, err := cl.place(cl.project, cl.Dir)
	if err != nil || place.Launch.CheckKey("") != nil {
		return
	}
	if _, release, err := cl.crew.hosts.Acquire(ctx, place.Launch, place.Config.IdleExit); err == nil {
		release()
	}
}
