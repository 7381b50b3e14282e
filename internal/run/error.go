package run

import (
	"errors"
	"fmt"
)

// Code names a kind of failure. Scripts and models rely on these.
type Code string

// The error codes.
const (
	InvalidModel     Code = "invalid_model"
	ModelNotFound    Code = "model_not_found"
	InvalidRequest   Code = "invalid_request"
	LabelInUse       Code = "label_in_use"
	SpawnFailed      Code = "spawn_failed"
	NonzeroExit      Code = "nonzero_exit"
	MalformedOutput  Code = "malformed_output"
	ResumeNotFound   Code = "resume_not_found"
	ResumeCorrupt    Code = "resume_corrupt"
	ResumeBusy       Code = "resume_busy"
	Timeout          Code = "timeout"
	DeadlineExceeded Code = "deadline_exceeded"
	KilledByRequest  Code = "killed"
	BudgetExceeded   Code = "budget_exceeded"
	OwnerGone        Code = "owner_gone"
	ModelError       Code = "model_error"
	SetupFailed      Code = "setup_failed"
	CheckFailed      Code = "check_failed"
	MergeConflict    Code = "merge_conflict"
	DependencyFailed Code = "dependency_failed"
	LandRefused      Code = "land_refused"
	PushFailed       Code = "push_failed"
	// GaveUp ends the run of a worker that says it cannot do its brief.
	GaveUp Code = "gave_up"
	// Stuck ends the run of a worker that goes round without progress.
	Stuck Code = "stuck"
	// Paused ends the run of a Lead whose goal is not complete, and that waits for the user.
	Paused Code = "paused"
	// Internal is a fault of troupe's own, such as a store that cannot be written.
	Internal Code = "internal"
)

// Error is a failure with a code. Its message names the cause and the remedy.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Line is the error as users and models see it.
func (e *Error) Line() string { return fmt.Sprintf("error [%s]: %s", e.Code, e.Message) }

// AsError gives err its own code if it has one, and otherwise the fallback.
func AsError(err error, fallback Code) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		fallback = coded.Code
	}
	return &Error{Code: fallback, Message: err.Error()}
}

// HasCode reports whether err carries the code.
func HasCode(err error, code Code) bool {
	coded, ok := errors.AsType[*Error](err)
	return ok && coded.Code == code
}
