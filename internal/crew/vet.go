package crew

import (
	"strings"

	"troupe/internal/run"
	"troupe/internal/worker"
)

const maxCheck = 32 << 10

var errNoRequestID = run.Errorf(run.InvalidRequest, "the request has no id")

func (req SpawnRequest) check() error {
	switch {
	case req.RequestID == "":
		return errNoRequestID
	case req.Timeout < 0:
		return run.Errorf(run.InvalidRequest, "the timeout is negative; give a positive one, or none")
	case req.Resume != "" && req.ResumeSession != "":
		return run.Errorf(run.InvalidRequest, "name a run to resume or a session, not both")
	}
	what := "task"
	if req.Answers != "" {
		what = "answer"
	}
	if err := CheckText(what, req.Task); err != nil {
		return err
	}
	return run.CheckLabel(req.Label)
}

// CheckText refuses a text for a model that is empty or over the limit.
func CheckText(what, text string) error {
	switch {
	case len(text) > MaxText:
		return run.Errorf(run.InvalidRequest,
			"the %s is over the limit of %d MiB; put the bulk in a file and name that", what, MaxText>>20)
	case strings.TrimSpace(text) == "":
		return run.Errorf(run.InvalidRequest, "the %s is empty; say what the worker should do", what)
	}
	return nil
}

// VetCheck refuses a check that could not run, or be stored as it is. The empty one is no check.
func VetCheck(place worker.Place, check string) error {
	if len(check) > maxCheck || strings.ContainsRune(check, 0) || check != "" && strings.TrimSpace(check) == "" {
		return run.Errorf(run.InvalidRequest, "the check must be a shell command of at most %d KiB; put a longer one in a script", maxCheck>>10)
	}
	return refuseKeys(place, check, place.Config.Check, place.Config.Setup)
}

// refuseKeys is for texts that are stored as they are. A command is also a process's argument.
func refuseKeys(place worker.Place, texts ...string) error {
	if fixed := strings.Join(texts, "\n"); place.Launch.KeyMasker()(fixed) != fixed {
		return run.Errorf(run.InvalidRequest,
			"the label, the check or `setup` holds a provider key; take it out, and if a command needs it, name its variable in `passEnv`")
	}
	return nil
}
