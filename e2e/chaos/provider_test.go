package chaos

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"troupe/e2e/rig"
)

// provider stands before the model, and fails about one request in twelve, some of them in a row. None of its failures may end a run.
type provider struct {
	model *httputil.ReverseProxy
	pulse *pulse

	mu     sync.Mutex
	random *rand.Rand
	// outage is how many more requests fail, and faults counts those that have.
	outage, faults int
	// worked is set once it has served a request. Until then a failure could mean a wrong URL.
	worked bool
}

func startProvider(r *rig.Rig, pulse *pulse, seed uint64) (_ *provider, baseURL string) {
	model, err := url.Parse(r.ModelURL())
	rig.Must(r.T, err)
	p := &provider{model: httputil.NewSingleHostReverseProxy(model), pulse: pulse, random: rand.New(rand.NewPCG(seed, seed))}
	p.model.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	server := httptest.NewServer(p)
	r.T.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return p, server.URL
}

func (p *provider) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // the proxy must not read it once it has begun to answer
	request.Body = io.NopCloser(bytes.NewReader(body))
	if fault := p.nextFault(); fault != nil {
		p.pulse.beat()
		fault(w)
		return
	}
	p.model.ServeHTTP(w, request)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.worked = true
}

func (p *provider) nextFault() func(http.ResponseWriter) {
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

var providerFaults = []func(http.ResponseWriter){
	status(http.StatusInternalServerError, ""),
	status(http.StatusBadGateway, ""),
	status(http.StatusServiceUnavailable, "1"),
	status(http.StatusTooManyRequests, ""),
	stream(": keep-alive\n\n"),
	stream(halfAnAnswer),
	stream(halfAnAnswer + "event: error\n" + `data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}` + "\n\n"),
	func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
}

// status quotes the key, as some gateways do.
func status(code int, retryAfter string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.Header().Set("Retry-After", retryAfter)
		http.Error(w, "trouble with "+key, code)
	}
}

func stream(events string) func(http.ResponseWriter) {
	return func(w http.ResponseWriter) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, events)
	}
}
