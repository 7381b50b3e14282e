package throttle

import (
	"context"
	"errors"
	"time"

	"troupe/internal/awake"
)

const (
	// After this many failures of unknown cause, a ping finds out whether the provider serves anything.
	failuresBeforePing = 2
	// maxBlamed is how often a request may fail while others are served, and maxPaid how often at a cost.
	maxBlamed, maxPaid = 8, 8
	// A request that is limited this often while others are served waits alone.
	maxLimited = 3
	// maxUnreached is how often an address is tried that has never answered.
	maxUnreached = 3
	// maxSilence is how long a try that is in doubt keeps others waiting before its answer begins.
	maxSilence = 3 * time.Minute
)

// Kind says how a request ended, as far as that bears on the next.
type Kind int

// The kinds.
const (
	// Final would happen again, and says nothing of the provider.
	Final Kind = iota
	Served
	// Limited is a rate limit.
	Limited
	// Down is the provider's own trouble: it is overloaded, or away.
	Down
	// Broken may be the provider's trouble or this one request's.
	Broken
	// Unreached is no sign of a provider at an address that has never had one.
	Unreached
	// Refused is about the account: its key or its balance.
	Refused
)

// MayPass reports whether the request is worth sending again.
func (k Kind) MayPass() bool { return k == Limited || k == Down || k == Broken || k == Unreached }

// Result is how one try ended.
type Result struct {
	Kind       Kind
	RetryAfter time.Duration
	// Paid is set if the try cost tokens.
	Paid  bool
	Cause string
	// ofPing is set if a ping failed in the try's place, so that nothing was paid this time.
	ofPing bool
}

// Ping sends the provider a tiny request that belongs to no conversation.
type Ping func(ctx context.Context) Result

// Why a request is not sent again.
var (
	ErrFinal      = errors.New("another try would fail the same way")
	ErrOutlasted  = errors.New("the outage has outlasted the wait")
	ErrRetryAfter = errors.New("the provider asks for a longer wait")
	ErrOwnFault   = errors.New("the request fails while others are served")
	ErrCostly     = errors.New("too many failed tries were paid for")
)

// Request is one model request through all its tries. Admit and End alternate, and Close comes last.
// One goroutine at a time may use it.
type Request struct {
	throttle *Throttle
	model    string
	patience time.Duration
	ping     Ping

	permit *permit
	last   Result
	// failedAt is the throttle's newest number at the last failure.
	failedAt                        int
	failures, blamed, limited, paid int
	// delay is a wait of this request's alone.
	delay time.Duration

	// expired closes once it has waited for patience. It is nil until it first has to wait.
	expired   chan struct{}
	stopTimer func()
	unwatch   func()
}

// NewRequest makes a request that waits up to patience for the provider.
func (t *Throttle) NewRequest(model string, patience time.Duration, ping Ping) *Request {
	return &Request{throttle: t, model: model, patience: patience, ping: ping, stopTimer: func() {}, unwatch: func() {}}
}

// Admit waits until the request may be sent, and calls held before each wait. It fails with ErrOutlasted, or when ctx ends.
func (r *Request) Admit(ctx context.Context, held func(Pause)) error {
	for {
		if err := r.awaitDelay(ctx, held); err != nil {
			return err
		}
		if err := r.awaitPermit(ctx, held); err != nil {
			return err
		}
		if !r.needsPing() {
			return nil
		}
		switch result := r.ping(ctx); {
		case result.Kind == Served:
			r.throttle.update(func() { r.throttle.succeed(r.throttle.nextNumber(), r.model) })
		case result.Kind.MayPass() && r.last.Paid:
			// The ping stands in for a try that would have been paid for.
			if err := r.End(Result{Kind: Down, RetryAfter: result.RetryAfter, Paid: true, Cause: r.last.Cause, ofPing: true}); err != nil {
				return err
			}
			continue
		}
		return context.Cause(ctx)
	}
}

func (r *Request) needsPing() (needed bool) {
	r.throttle.update(func() {
		needed = r.failures >= failuresBeforePing && (r.last.Kind == Broken || r.last.Paid) && r.throttle.servedByModel[r.model] <= r.failedAt
	})
	return needed
}

func (r *Request) awaitDelay(ctx context.Context, held func(Pause)) error {
	if r.delay == 0 {
		return nil
	}
	pause := Pause{r.last.Cause, time.Now().Add(r.delay)}
	if r.last.Kind == Limited {
		pause.Cause = ""
	}
	held(pause)
	select {
	case <-time.After(r.delay):
		return nil
	case <-r.expired:
		return ErrOutlasted
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (r *Request) awaitPermit(ctx context.Context, held func(Pause)) error {
	t, p := r.throttle, &permit{granted: make(chan struct{})}
	r.permit = p
	t.update(func() { t.waiting = append(t.waiting, p) })
	select {
	case <-p.granted:
		return nil
	default:
	}
	for {
		var pause Pause
		var served int
		t.update(func() { pause, served = t.currentPause(), t.served })
		held(pause)
		r.startTimer()
		select {
		case <-p.granted:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.expired:
		}
		// To stand in a line that moves is no outage.
		moved := false
		t.update(func() { moved = t.served > served })
		if !moved || r.failures > 0 {
			return ErrOutlasted
		}
		r.expired = nil
	}
}

func (r *Request) startTimer() {
	if r.expired == nil {
		expired := make(chan struct{})
		r.expired, r.stopTimer = expired, awake.AfterFunc(r.patience, func() { close(expired) })
	}
}

// InDoubt reports whether the admitted try is a retry or a probe. Watch and Answering should then be called.
func (r *Request) InDoubt() (doubt bool) {
	r.throttle.update(func() { doubt = r.failures > 0 || r.throttle.probe == r.permit })
	return doubt
}

// Watch bounds the admitted try until its answer begins, since keep-alives can hold a stream open for ever.
// After maxSilence others go ahead of it. Once the request's patience is over, outlasted is called on another goroutine.
func (r *Request) Watch(outlasted func()) {
	r.startTimer()
	t, p, expired := r.throttle, r.permit, r.expired
	ctx, unwatch := context.WithCancel(context.Background())
	r.unwatch = unwatch
	go func() {
		defer awake.AfterFunc(maxSilence, func() { t.update(func() { t.release(p) }) })()
		select {
		case <-ctx.Done():
		case <-expired:
			if ctx.Err() == nil {
				t.update(func() { t.release(p) })
				outlasted()
			}
		}
	}()
}

// Answering says that the answer has begun. Others need not wait for its end, unless answers have been breaking off.
func (r *Request) Answering() {
	r.unwatch()
	t := r.throttle
	t.update(func() {
		if t.probe == r.permit && t.outage != nil && (t.outage.Kind != Broken || !t.outage.Paid) {
			t.outage, t.probe = nil, nil
		}
	})
}

// End takes the result of a try. After a failure it returns nil if another should follow, and otherwise why not.
func (r *Request) End(result Result) (err error) {
	r.unwatch()
	t, p := r.throttle, r.permit
	r.permit, r.last, r.delay = nil, result, 0
	t.update(func() {
		t.release(p)
		switch {
		case result.Kind == Served:
			t.succeed(p.number, r.model)
		case result.Kind == Refused:
			t.refuse(p.number, result.Cause)
			err = ErrFinal
		case !result.Kind.MayPass():
			err = ErrFinal
		case result.RetryAfter >= r.patience:
			err = ErrRetryAfter
		default:
			err = r.fail(p.number, result)
		}
	})
	return err
}

// fail decides who waits after a failure that may pass: everyone, or this request alone. It needs the throttle's lock.
func (r *Request) fail(number int, result Result) error {
	t := r.throttle
	// own is set if the provider has served a request that was sent after this one's last failure, or after this try.
	own := t.served > number || r.failures > 0 && t.served > r.failedAt
	if result.Kind == Broken && r.failures > 0 && t.servedByModel[r.model] > r.failedAt {
		r.blamed++
	}
	if result.Paid && !result.ofPing {
		r.paid++
	}
	if result.Kind == Limited && own {
		r.limited++
	}
	r.failures++
	r.failedAt = t.granted

	switch unexplained := result.Kind == Broken && result.RetryAfter == 0 && t.outage == nil; {
	case result.Kind == Limited && r.limited <= maxLimited:
		// Those still running are as many as the provider has shown that it takes.
		t.limit, t.successes = max(1, t.running), 0
		t.pause(number, result.RetryAfter)
	case own || result.Kind == Unreached || result.Kind == Limited:
		r.delay = max(result.RetryAfter, backoff(r.failures))
	case unexplained && (t.lone == nil || t.lone == r):
		t.lone, r.delay = r, backoff(r.failures)
	default:
		t.outage = &result
		t.pause(number, result.RetryAfter)
	}

	r.startTimer()
	select {
	case <-r.expired:
		return ErrOutlasted
	default:
	}
	switch {
	case r.blamed >= maxBlamed:
		return ErrOwnFault
	case r.paid >= maxPaid:
		return ErrCostly
	case result.Kind == Unreached && r.failures >= maxUnreached:
		return ErrFinal
	}
	return nil
}

// Close gives up the request's place, if it has one.
func (r *Request) Close() {
	r.stopTimer()
	r.unwatch()
	t := r.throttle
	t.update(func() {
		if r.permit != nil {
			t.release(r.permit)
		}
		if r.permit = nil; t.lone == r {
			t.lone = nil
		}
	})
}
