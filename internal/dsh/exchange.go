package dsh

import (
	"context"
	"time"

	"troupe/internal/run"
	"troupe/internal/throttle"
)

// bytesPerToken is a rule of thumb for English and code.
const bytesPerToken = 4

// Wire is what the plugin saw of a model request, beneath DSH.
type Wire struct {
	// Endpoint is the URL without its query. It is empty if the request did not go through `fetch`.
	Endpoint string `json:"endpoint"`
	// Status is zero if no response came. Stream is set if that was an event stream.
	Status int  `json:"status"`
	Stream bool `json:"stream"`
	// Sent is the size of the request, and Received that of the answer's content.
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
	// CacheWrites is how many of the input's tokens the provider added to its cache.
	CacheWrites int64 `json:"cacheWrites"`
}

// Exchange is a model request that has ended.
type Exchange struct {
	Usage   run.Usage `json:"usage"`
	Failure Failure   `json:"failure"`
	Wire    Wire      `json:"wire"`
}

// Exchange is that of an EventUsage.
func (e Event) Exchange() Exchange { return Exchange{e.Usage, e.Failure, e.Wire} }

// Cost is the usage as reported, or else an estimate for a request that got an answer. That takes nothing to be cached.
func (x Exchange) Cost() run.Usage {
	cost := x.Usage
	if x.Wire.Received > 0 && cost.Input+cost.Cached == 0 {
		cost.Input, cost.Estimated = x.Wire.Sent/bytesPerToken+1, true
		if cost.Output == 0 {
			cost.Output = x.Wire.Received/bytesPerToken + 1
		}
	}
	return cost
}

// Result classes the exchange for the throttle. known says whether its endpoint has ever been seen to work.
func (x Exchange) Result(known bool) throttle.Result {
	result := throttle.Result{Kind: x.kind(known), RetryAfter: x.Failure.RetryAfter(), Paid: x.Cost() != run.Usage{}, Cause: x.Failure.Cause()}
	if result.Kind == throttle.Refused {
		result.Cause, _ = x.Failure.Diagnose()
	}
	return result
}

func (x Exchange) kind(known bool) throttle.Kind {
	class, w := x.Failure.class(), x.Wire
	if class == other && x.Failure.Code == "PI_AI_ERROR" && w.Status/100 == 2 {
		class = brokenOff // that adapter's code for any error in a stream
	}
	ended := class == brokenOff || class == disconnected
	switch {
	case x.Failure.Code == "":
		return throttle.Served
	case class == noKey || class == badKey || class == noBalance:
		return throttle.Refused
	case class == limited:
		return throttle.Limited
	case class != overloaded && class != serverError && class != silent && !ended:
		return throttle.Final
	case w.Received > 0:
		return throttle.Broken
	case !known && !w.Stream && (ended || class == silent && w.Status == 0):
		return throttle.Unreached
	case class == overloaded, ended && w.Stream && x.Usage == run.Usage{}:
		// DeepSeek ends a long wait in its queue by closing a stream of keep-alives.
		return throttle.Down
	}
	return throttle.Broken
}

// Admitted is the reply to an EventAdmit.
type Admitted struct {
	// Watch asks for an EventAnswering.
	Watch bool `json:"watch"`
	// Host, if set, is the only one that the request may be sent to.
	Host string `json:"host,omitempty"`
}

// pingLimit is how long Ping may take. A provider that works needs a fraction of it.
const pingLimit = time.Minute

func (h *host) Ping(ctx context.Context, model run.Model) (x Exchange, err error) {
	ctx, cancel := context.WithTimeout(ctx, pingLimit)
	defer cancel()
	const maxTokens = 16 // OpenAI takes no lower limit
	ping := map[string]any{"model": model, "text": "Say OK.", "maxTokens": maxTokens, "timeoutMs": (pingLimit + time.Second).Milliseconds()}
	err = h.call(ctx, "pingProvider", ping, &x)
	return x, err
}
