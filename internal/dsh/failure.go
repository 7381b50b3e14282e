package dsh

import (
	"fmt"
	"strings"
	"time"

	"troupe/internal/run"
)

// Failure is DSH's account of a model request that failed.
type Failure struct {
	Code         string  `json:"code"`
	Message      string  `json:"message"`
	Status       int     `json:"status"`
	RetryAfterMs float64 `json:"providerRetryAfterMs"`
}

// The codes of failures that troupe retries by rules of its own.
const (
	RateLimited = "RATE_LIMIT"
	Stalled     = "TIMEOUT"
)

// RetryAfter is how long the provider asked to be left alone, or zero.
func (f Failure) RetryAfter() time.Duration {
	const year = 365 * 24 * float64(time.Hour)
	return time.Duration(min(f.RetryAfterMs*float64(time.Millisecond), year))
}

// Verdict is what to do about a failed model request.
type Verdict string

// The verdicts.
const (
	Retry        Verdict = "retry"
	GiveUp       Verdict = "give-up"
	AsConfigured Verdict = "" // DSH's retry policy decides
)

// Cause is the failure on one line.
func (f Failure) Cause() string {
	cause := strings.TrimSuffix(run.Excerpt(f.Message, 600), ".")
	if f.Status != 0 {
		return fmt.Sprintf("HTTP %d: %s", f.Status, cause)
	}
	return cause
}

func (f Failure) explain() *run.Error {
	what, remedy := "the model request failed", "resume the run to try again"
	switch f.Code {
	case "UNSAVED":
		return run.Errorf(run.Internal, "DSH could not save the session (%s); check the disk, then resume the run", f.Cause())
	case "MISSING_CREDENTIAL":
		what, remedy = "the provider has no API key", "set that variable, then resume the run"
	case "AUTH":
		what, remedy = "the provider refused the API key", "correct the key ("+keyVariable+" for DeepSeek), then resume the run"
	case "QUOTA", "HTTP_402":
		what, remedy = "the provider's quota or balance is used up", "top it up, then resume the run"
	case RateLimited:
		what, remedy = "the provider is limiting requests", "resume the run later"
		if wait := f.RetryAfter(); wait > 0 {
			remedy = fmt.Sprintf("it asks for a wait of %s, longer than the run may take; resume the run then", wait.Round(time.Second))
		}
	case Stalled:
		what = "the provider's stream kept going silent"
	case "SERVER":
		what, remedy = "the provider's server kept failing", "resume the run later"
	case "TRANSPORT":
		what, remedy = "the provider could not be reached", "check the network and the provider's URL, then resume the run"
	case "INVALID_REQUEST", "HTTP_404":
		what, remedy = "the provider rejected the request", "check the model's name with `troupe models`"
	case "EMPTY_RESPONSE":
		what = "the model's answer was empty"
	}
	return run.Errorf(run.ModelError, "%s (%s); %s", what, f.Cause(), remedy)
}
