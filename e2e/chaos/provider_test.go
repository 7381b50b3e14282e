package chaos

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// provider stands before the model, and fails about one request in twelve, some of them in a row. None of its failures may end a run.
type provider struct {
	// pings answers what is no worker's, as when a node tries a key that was refused.
	model, pings *httputil.ReverseProxy
	pulse        *pulse

	mu     sync.Mutex
	random *rand.Rand
	// outage is how many more requests fail, and faults counts those that have.
	outage, faults int
	// worked is set once it has served a request. Until then a failure could mean a wrong URL.
	worked bool
}

func startProvider(r *rig.Rig, pulse *pulse, seed uint64) (_ *provider, baseURL string) {
	pings, err := scripted.Start(func(context.Context, scripted.Request) scripted.Reply { return scripted.Say("Here.") })
	rig.Must(r.T, err)
	r.T.Cleanup(func() { pings.Close() })
	p := &provider{model: proxyTo(r, r.ModelURL()), pings: proxyTo(r, pings.URL()), pulse: pulse, random: rand.New(rand.NewPCG(seed, seed))}
	server := httptest.NewServer(p)
	r.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return p, server.URL
}

func proxyTo(r *rig.Rig, address string) *httputil.ReverseProxy {
	target, err := url.Parse(address)
	rig.Must(r.T, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	return proxy
}

func (p *provider) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // the proxy must not read it once it has begun to answer
	request.Body = io.NopCloser(bytes.NewReader(body))
	if fault := p.nextFault(); fault != nil {
		p.pulse.beat()
		fault(w, request)
		return
	}
	if !bytes.Contains(body, []byte("[part ")) {
		p.pings.ServeHTTP(w, request)
		return
	}
	p.model.ServeHTTP(w, request)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.worked = true
}

func (p *provider) nextFault() http.HandlerFunc {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outage == 0 && p.worked && p.random.IntN(24) == 0 {
		p.outage = 1 + p.random.IntN(3)
	}
	if p.outage == 0 {
		return nil
	}
	p.outage--
	p.faults++
	return providerFaults[p.random.IntN(len(providerFaults))]
}

func (p *provider) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.faults
}

const halfAnAnswer = `event: message_start
data: {"type":"message_start","message":{"usage":{"input_tokens":10}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"half an answer"}}

`

var providerFaults = []http.HandlerFunc{
	status(http.StatusInternalServerError, ""),
	status(http.StatusBadGateway, ""),
	status(http.StatusServiceUnavailable, "1"),
	status(http.StatusTooManyRequests, ""),
	stream(": keep-alive\n\n"),
	stream(halfAnAnswer),
	stream(halfAnAnswer + "event: error\n" + `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n"),
	func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
}

// status quotes the key, as some gateways do.
func status(code int, retryAfter string) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, "trouble with "+request.Header.Get("X-Api-Key"), code)
	}
}

func stream(events string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, events)
	}
}
