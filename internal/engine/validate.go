package engine

import (
	"strings"

	"troupe/internal/api"
	"troupe/internal/commitmsg"
	"troupe/internal/run"
)

// maxCheck is the limit that docs/reliability.md states.
const maxCheck = 32 << 10

// ValidateText refuses a text for a model that is empty or over the limit.
func ValidateText(what, text string) error {
	switch {
	case len(text) > api.MaxText:
		return run.Errorf(run.InvalidRequest, "the %s is over the limit of %d MiB; put the bulk in a file and name that", what, api.MaxText>>20)
	case strings.TrimSpace(text) == "":
		return run.Errorf(run.InvalidRequest, "the %s is empty; say what the worker should do", what)
	}
	return nil
}

// validateOptions refuses what could not be used, or could not be stored as it is.
func validateOptions(env Environment, o run.Options) error {
	if o.Timeout < 0 {
		return run.Errorf(run.InvalidRequest, "the timeout is negative; give a positive one, or none")
	}
	for _, check := range []string{o.Check, o.TeamCheck} {
		if len(check) > maxCheck || strings.ContainsRune(check, 0) || check != "" && strings.TrimSpace(check) == "" {
			return run.Errorf(run.InvalidRequest, "the check must be a shell command of at most %d KiB; put a longer one in a script", maxCheck>>10)
		}
	}
	if err := commitmsg.Validate(o.Message); err != nil {
		return err
	}
	// These are stored unmasked, and a command is also a process's argument.
	if fixed := strings.Join([]string{o.Label, o.Message, o.Check, o.TeamCheck, env.Config().Check, env.Config().Setup}, "\n"); env.MaskKeys(fixed) != fixed {
		return run.Errorf(run.InvalidRequest,
			"the label, the message, the check or `setup` holds a provider key; take it out, and if a command needs it, name its variable in `passEnv`")
	}
	return run.CheckLabel(o.Label)
}
