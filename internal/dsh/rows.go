package dsh

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"troupe/internal/lazy"
	"troupe/internal/render"
)

// inspection is the plugin's account of the DSH that it is in.
type inspection struct {
	// Build changes with DSH's program, troupe's plugin, and the rows of the profile.
	Build  string      `json:"build"`
	Failed []failedRow `json:"failed"`
}

// failedRow is a row that is turned on, and did not load.
type failedRow struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Waiting is set if it only lacks a service, as one that is meant for another profile does.
	Waiting bool   `json:"waiting"`
	Cause   string `json:"cause"`
}

// essentialRows are those of DSH's that decide a worker's provider, instructions, tools and context.
var essentialRows = lazy.Regexp(`^(llm|llm-(deepseek|pi-ai|retry)|agent-default-model|settings|credentials|agent-instructions|` +
	`system-prompt|tool-(bash|fs|fs-search|jobs)|tool-(executor|registry)-native|compaction-basic|token-meter|session-persistence-.*)$`)

// blocks reports whether workers must not run without the row. A plugin that the user added may be a provider or a guard.
func (r failedRow) blocks() bool {
	usersOwn := !strings.HasPrefix(r.Name, "@deepseek-ai/")
	return essentialRows().MatchString(r.ID) || !r.Waiting && (usersOwn || strings.HasPrefix(r.ID, "llm-"))
}

// check refuses a DSH that lacks a row which matters, and logs what any other lacks.
func (i inspection) check(redact func(string) string) error {
	blocked := slices.ContainsFunc(i.Failed, failedRow.blocks)
	var broken, waiting []string
	for _, r := range i.Failed {
		line := fmt.Sprintf("its row %s (%s) did not load: %s", r.ID, r.Name, render.Excerpt(redact(r.Cause), 400))
		switch {
		case !blocked:
			slog.Info("DSH goes without something that workers do not need", "cause", line)
		case !r.Waiting: // even a harmless row may be what another waits for
			broken = append(broken, line)
		case r.blocks():
			waiting = append(waiting, line)
		}
	}
	if !blocked {
		return nil
	}
	lines := slices.Concat(broken, waiting)
	return errors.New(strings.Join(lines[:min(len(lines), 4)], "; "))
}
