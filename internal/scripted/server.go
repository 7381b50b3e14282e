// Package scripted is a model server on loopback whose answers come from a Go
// function. It streams OpenAI chat completions and Responses, and Anthropic Messages, so that
// real clients run against it with no key and no cost.
package scripted

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"
)

const maxRequestBytes = 64 << 20

// Server is a running scripted model.
type Server struct {
	script func(context.Context, Request) Reply
	url    string
	http   *http.Server
	cancel context.CancelFunc
	// Every running script holds a read lock, so that Close can wait for them.
	running sync.RWMutex
}

// Start serves script on a free loopback port. The script is called
// concurrently and may block; its context ends when the client hangs up or the
// server closes.
func Start(script func(ctx context.Context, r Request) Reply) (*Server, error) {
	ctx, cancel := context.WithCancel(context.Background())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	s := &Server{script: script, url: "http://" + listener.Addr().String(), cancel: cancel}
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: time.Minute,
	}
	go func() { _ = s.http.Serve(listener) }() // it ends only with Close
	return s, nil
}

// URL is the base URL for a client of either dialect. Any prefix, such as /v1, may follow it.
func (s *Server) URL() string { return s.url }

// Close drops every connection and waits for running scripts to return.
func (s *Server) Close() {
	s.cancel()
	_ = s.http.Close()
	s.running.Lock()
	defer s.running.Unlock()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var d dialect
	switch {
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		d = openAI
	case strings.HasSuffix(r.URL.Path, "/messages"):
		d = anthropic
	case strings.HasSuffix(r.URL.Path, "/responses"):
		d = responses
	default:
		writeFailure(w, Fail(http.StatusNotFound, "the scripted model serves only /chat/completions, /messages and /responses"))
		return
	}
	req, err := readRequest(w, r, d)
	if err != nil {
		writeFailure(w, Fail(http.StatusBadRequest, "the scripted model cannot read this request: "+err.Error()))
		return
	}
	reply := s.runScript(r.Context(), req)
	if r.Context().Err() != nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header)
	if reply.Status != 0 {
		writeFailure(w, reply)
		return
	}
	a, err := newAnswer(req, reply)
	if err != nil {
		writeFailure(w, Fail(http.StatusBadRequest, "the script's reply is unusable: "+err.Error()))
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	if reply.Stall {
		writeEvents(w, nil)
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}
	if reply.KeepAlives {
		_, _ = io.WriteString(w, strings.Repeat(": keep-alive\n\n", 3))
		return
	}
	content, ending := d.stream(a)
	writeEvents(w, content)
	if reply.Drop {
		panic(http.ErrAbortHandler)
	}
	switch {
	case reply.StreamError != "":
		ending[0] = d.streamError(reply.StreamErrorType, reply.StreamError)
	case reply.NoStopReason:
		ending = ending[1:]
	}
	writeEvents(w, ending)
}

func (s *Server) runScript(ctx context.Context, req Request) Reply {
	s.running.RLock()
	defer s.running.RUnlock()
	if ctx.Err() != nil {
		return Reply{}
	}
	return s.script(ctx, req)
}

func readRequest(w http.ResponseWriter, r *http.Request, d dialect) (Request, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return Request{}, err
	}
	req, err := d.parse(body)
	req.Raw = body
	req.Key = cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	return req, err
}

func writeFailure(w http.ResponseWriter, reply Reply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(reply.Status)
	_, _ = io.WriteString(w, reply.Body)
}

// writeEvents ignores write errors: they mean only that the client has left.
func writeEvents(w http.ResponseWriter, events []event) {
	for _, e := range events {
		if e.name != "" {
			_, _ = fmt.Fprintf(w, "event: %s\n", e.name)
		}
		data := e.data
		if o, ok := data.(object); ok {
			data, _ = json.Marshal(o) // holds only strings and numbers
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	}
	_ = http.NewResponseController(w).Flush()
}
