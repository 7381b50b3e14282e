package dsh

import (
	"net/http"
	"slices"
	"strings"
)

// class is a failure's true cause. DSH's codes differ by adapter, and go by words that mislead, such as a rate limit's "quota".
type class int

const (
	other class = iota
	noKey
	badKey
	noBalance
	filtered
	overflow
	tooLarge
	limited
	overloaded
	serverError
	silent
	brokenOff
	disconnected
)

// statusOverloaded is Anthropic's.
const statusOverloaded = 529

func (f Failure) mentions(phrases ...string) bool {
	text := strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(f.Message))
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (f Failure) class() class {
	switch f.Code {
	case "MISSING_CREDENTIAL", "INVALID_CREDENTIAL":
		return noKey
	case "ACCOUNT_SIGN_IN_REQUIRED", "ACCOUNT_TOKEN_INVALID":
		return badKey
	case "CONTEXT_WINDOW_EXCEEDED":
		return overflow
	case "", malformed, "EMPTY_RESPONSE", "REFUSAL", "ABORTED", "UNSAVED", "UNKNOWN":
		return other
	}
	if class := f.classByWords(); class != other {
		return class
	}
	switch s := f.Status; {
	case s == http.StatusUnauthorized || s == http.StatusForbidden:
		return badKey
	case s == http.StatusPaymentRequired:
		return noBalance
	case s == http.StatusRequestEntityTooLarge:
		return tooLarge
	case s == http.StatusTooManyRequests:
		return limited
	case s == http.StatusServiceUnavailable || s == statusOverloaded:
		return overloaded
	case s == http.StatusRequestTimeout || s >= 500 && s != http.StatusNotImplemented:
		return serverError
	case s != 0 && !strings.HasSuffix(f.Code, "QUOTA"):
		return other
	}
	return map[string]class{
		"AUTH": badKey, "QUOTA": noBalance, "ACCOUNT_QUOTA": noBalance, "RATE_LIMIT": limited, "SERVER": serverError,
		"TIMEOUT": silent, "STREAM_CLOSED": brokenOff, "TRANSPORT": disconnected,
	}[f.Code]
}

// classByWords has the causes for which providers agree on no status.
func (f Failure) classByWords() class {
	limit := f.Status == http.StatusTooManyRequests || f.Status == 0 && f.Code == "QUOTA"
	switch {
	case f.mentions("exceed context size", "exceeds the available context size", "prompt is too long"):
		return overflow
	case f.Status >= 500:
		return other
	case limit && f.mentions("request too large"):
		return tooLarge
	case limit && (f.RetryAfter() > 0 || f.mentions("per min", "permin", "per sec", "per hour", "/min", "rpm", "tpm", "retry in", "try again in")):
		return limited
	case f.mentions("credit balance", "insufficient balance", "insufficient credit", "insufficient quota", "out of credit"),
		limit && f.mentions("billing", "balance", "credits", "per day", "monthly"):
		return noBalance
	case f.mentions("content exists risk", "content filter", "content policy", "content management policy", "inappropriate content", "flagged"):
		return filtered
	case f.mentions("no api key for provider"):
		return noKey
	case f.Status == 0 && f.mentions("overloaded"):
		return overloaded
	}
	return other
}
