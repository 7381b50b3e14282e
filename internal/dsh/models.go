package dsh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"troupe/internal/run"
)

func (h *host) DefaultModel(ctx context.Context) (run.Model, error) {
	var model run.Model
	err := h.call(ctx, "defaultModel", nil, &model)
	return model, err
}

func (h *host) Models(ctx context.Context) ([]run.ModelInfo, error) {
	var models []run.ModelInfo
	err := h.call(ctx, "models", nil, &models)
	return models, err
}

func (h *host) Describe(ctx context.Context, provider, model string) (run.ModelInfo, error) {
	var info run.ModelInfo
	err := h.call(ctx, "describe", run.Model{Provider: provider, Name: model}, &info)
	thrown, ok := errors.AsType[*pluginError](err)
	if !ok {
		return info, err
	}
	why := thrown.message
	if thrown.code == "NO_ADAPTER" {
		models, _ := h.Models(ctx) // without them the message is only shorter
		var providers []string
		for _, m := range models {
			providers = append(providers, m.Provider)
		}
		why = fmt.Sprintf("DSH has no provider %q, only %s", provider, strings.Join(slices.Compact(providers), ", "))
	}
	return info, run.Errorf(run.ModelNotFound, "%s; `troupe models` lists the choices", why)
}
