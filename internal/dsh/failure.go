package dsh

import (
	"fmt"
	"strings"
	"time"

	"troupe/internal/render"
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

const (
	baseURLVariable = "DEEPSEEK_BASE_URL"

	malformed    = "MALFORMED_RESPONSE"
	streamClosed = "STREAM_CLOSED"
	// unreadableRetries is how often in a row a request is sent again for an unreadable answer. Each is paid for.
	unreadableRetries = 3
)

// unreadable reports an answer that DSH rejects and would not ask for again, such as a tool call with invalid JSON.
func (f Failure) unreadable() bool { return f.Code == malformed || f.Code == streamClosed }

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
	cause := strings.TrimSuffix(render.Excerpt(f.Message, 600), ".")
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
	case "ACCOUNT_SIGN_IN_REQUIRED":
		what, remedy = "DSH has no DeepSeek sign-in for this address",
			"sign in with `dsh web`, and unset "+baseURLVariable+" if it names a gateway; then resume the run"
	case "ACCOUNT_TOKEN_INVALID":
		what, remedy = "DeepSeek refused the account's sign-in", "sign in again with `dsh web`, then resume the run"
	case "ACCOUNT_QUOTA":
		what, remedy = "the DeepSeek account's quota or balance is used up", "top it up, then resume the run"
	case "CLIENT_UPGRADE_REQUIRED", "MODEL_UNSUPPORTED":
		what, remedy = "this DSH cannot use the model", "upgrade DSH, or pick another from `troupe models`"
	case "REFUSAL":
		what, remedy = "the model refused to answer", "reword the brief, or use another model"
	case streamClosed:
		what, remedy = "the provider's answers kept breaking off", "resume the run, with another model if it happens again"
	case malformed:
		what, remedy = "the model's answers kept being unreadable", "resume the run, with another model if it happens again"
	case "CONTEXT_WINDOW_EXCEEDED":
		what, remedy = "the conversation does not fit the model's context window",
			"check the model's `contextWindow` in DSH's settings, or resume the run with a larger model"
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
	case "HTTP_404", "HTTP_405":
		what, remedy = "the provider rejected the request", "check the model's name with `troupe models`, and the provider's URL: "+
			baseURLVariable+" must serve /v1/messages (Anthropic Messages) or /chat/completions"
	case "INVALID_REQUEST":
		what, remedy = "the provider rejected the request", "check the model's name with `troupe models`"
	case "EMPTY_RESPONSE":
		what = "the model's answer was empty"
	}
	return run.Errorf(run.ModelError, "%s (%s); %s", what, f.Cause(), remedy)
}
