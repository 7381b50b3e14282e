package dsh

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"troupe/internal/render"
	"troupe/internal/run"
)

// Failure is DSH's account of a model request that failed. The plugin fills in the status and Retry-After where DSH leaves them out.
type Failure struct {
	Code         string  `json:"code"`
	Message      string  `json:"message"`
	Status       int     `json:"status"`
	RetryAfterMs float64 `json:"providerRetryAfterMs"`
}

const (
	baseURLVariable = "DEEPSEEK_BASE_URL"

	malformed = "MALFORMED_RESPONSE"
	// unreadableRetries is how often in a row a request is sent again for an unreadable answer. Each is paid for.
	unreadableRetries = 3
)

// unreadable reports an answer that DSH rejects and would not ask for again, such as a tool call with invalid JSON.
func (f Failure) unreadable() bool { return f.Code == malformed }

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
	Compact      Verdict = "compact" // DSH takes it for an overflow of the context
	AsConfigured Verdict = ""        // DSH's retry policy decides
)

// Cause is the failure on one line.
func (f Failure) Cause() string {
	cause := strings.TrimSuffix(render.Excerpt(f.Message, 600), ".")
	if f.Status != 0 {
		return fmt.Sprintf("HTTP %d: %s", f.Status, strings.TrimLeft(strings.TrimPrefix(cause, fmt.Sprint(f.Status)), ": "))
	}
	return cause
}

// Overflow reports a conversation that is too large for the model or its server.
func (f Failure) Overflow() bool { return f.class() == overflow || f.class() == tooLarge }

func (f Failure) explain() *run.Error {
	if f.Code == "UNSAVED" {
		return run.Errorf(run.Internal, "DSH could not save the session (%s); check the disk, then resume the run", f.Cause())
	}
	what, remedy := f.Diagnose()
	return run.Errorf(run.ModelError, "%s; %s", what, remedy)
}

// Diagnose says what happened, with the provider's own words, and what to do about it.
func (f Failure) Diagnose() (what, remedy string) {
	what, remedy = f.diagnose()
	return fmt.Sprintf("%s (%s)", what, f.Cause()), remedy
}

func (f Failure) diagnose() (what, remedy string) {
	switch f.Code {
	case "ACCOUNT_SIGN_IN_REQUIRED":
		return "DSH has no DeepSeek sign-in for this address",
			"sign in with `dsh web`, and unset " + baseURLVariable + " if it names a gateway; then resume the run"
	case "ACCOUNT_TOKEN_INVALID":
		return "DeepSeek refused the account's sign-in", "sign in again with `dsh web`, then resume the run"
	case "CLIENT_UPGRADE_REQUIRED", "MODEL_UNSUPPORTED":
		return "this DSH cannot use the model", "upgrade DSH, or pick another from `troupe models`"
	case "REFUSAL":
		return "the model refused to answer", "reword the brief, or use another model"
	case malformed:
		return "the model's answers kept being unreadable", "resume the run, with another model if it happens again"
	case "EMPTY_RESPONSE":
		return "the model's answer was empty", "resume the run to try again"
	}
	switch f.class() {
	case noKey:
		return "the provider has no API key", "set the variable that holds it, which the provider's `apiKeyEnv` names; then resume the run"
	case badKey:
		return "the provider refused the API key", "correct the key (" + keyVariable + " for DeepSeek), then resume the run"
	case noBalance:
		return "the provider's quota or balance is used up", "top it up, then resume the run"
	case filtered:
		return "the provider's content filter refused the conversation", "start a new run with other wording, or resume this one with another provider's model"
	case overflow:
		return "the conversation does not fit the model's context window",
			"set the model's `contextWindow` in DSH's settings to what its server takes, or resume the run with a larger model"
	case tooLarge:
		return "the request is too large for the provider or its gateway",
			"raise that limit, or lower the model's `contextWindow` in DSH's settings; then resume the run"
	case limited:
		return "the provider is limiting requests", "resume the run later"
	case overloaded, serverError:
		return "the provider's server kept failing", "resume the run later"
	case silent:
		return "the provider's stream kept going silent", "resume the run later"
	case brokenOff:
		return "the provider's answers kept breaking off", "check the provider's URL, and resume the run; use another model if it happens again"
	case disconnected:
		return "the provider could not be reached", "check the network, any proxy and the provider's URL, then resume the run"
	default:
	}
	switch {
	case f.Status == http.StatusNotFound || f.Status == http.StatusMethodNotAllowed:
		return "the provider rejected the request", "check the model's name with `troupe models`, and the provider's URL: " +
			baseURLVariable + " must serve /v1/messages (Anthropic Messages) or /chat/completions"
	case f.Code == "INVALID_REQUEST" && f.mentions("model"):
		return "the provider rejected the request", "check the model's name with `troupe models`"
	case f.Code == "INVALID_REQUEST":
		return "the provider rejected the request", "correct what it names, or resume the run with another model"
	}
	return "the model request failed", "resume the run to try again"
}
