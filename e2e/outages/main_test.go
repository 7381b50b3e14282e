// Package outages has providers fail in each way that real ones do.
package outages

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestMain(m *testing.M) { rig.Main(m) }

// provider is a gateway's entry in DSH's settings. It names no key.
func provider(name, api, baseURL string) string {
	return fmt.Sprintf("    %s: {api: %s, baseURL: %q, models: [{id: m, contextWindow: 200000, maxTokens: 8192}]}\n", name, api, baseURL)
}

func setProviders(r *rig.Rig, entries ...string) {
	r.Write(r.State("dsh/settings.yaml"), "llm-pi-ai:\n  providers:\n"+strings.Join(entries, ""))
}

// forward passes requests on to the scripted model.
func forward(r *rig.Rig) http.HandlerFunc {
	model, err := url.Parse(r.ModelURL())
	rig.Must(r.T, err)
	return func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // the proxy must not read it once it has begun to answer
		request.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, request)
	}
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func retryAfter(reply scripted.Reply, seconds string) scripted.Reply {
	reply.Header = http.Header{"Retry-After": {seconds}}
	return reply
}

func awaitLog(r *rig.Rig, name, text string) { r.Background("logs", "-f", name).Out.Await(text) }
