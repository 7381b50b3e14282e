package faults

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

func TestAResponseThatDidNotFinishIsAFailedRequestInEachProtocol(t *testing.T) {
	r := rig.Own(t).With("OTHER_API_KEY", "sk-other-0123456789")
	model, err := url.Parse(r.ModelURL())
	rig.Must(t, err)
	chatOnly := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path != "/chat/completions" {
			http.NotFound(w, request)
			return
		}
		body, _ := io.ReadAll(request.Body)
		request.Body = io.NopCloser(bytes.NewReader(body))
		httputil.NewSingleHostReverseProxy(model).ServeHTTP(w, request)
	}))
	defer chatOnly.Close()
	r.Configure("outage: 1ms\n")
	const provider = "    %s: {api: %s, baseURL: %q, apiKeyEnv: OTHER_API_KEY, models: [{id: m, contextWindow: 200000, maxTokens: 8192}]}\n"
	r.Write(r.State("dsh/settings.yaml"), "llm-pi-ai:\n  providers:\n"+
		fmt.Sprintf(provider, "messages", "anthropic-messages", model)+fmt.Sprintf(provider, "chat", "openai-completions", model))

	for _, c := range []struct {
		r     *rig.Rig
		model string
	}{
		{r, "deepseek-official/m"},
		{r, "messages/m"},
		{r, "chat/m"},
		{r.With("DEEPSEEK_BASE_URL", chatOnly.URL), "deepseek-official/m"},
	} {
		for _, half := range []scripted.Reply{{Text: "half", StreamError: "out of memory"}, {Text: "half", NoStopReason: true}} {
			w := r.Scripted(func(context.Context, scripted.Request) scripted.Reply { return half })
			c.r.Troupe("run", "--model", c.model, w.Brief).Exits(1).Prints("error [model_error]", half.StreamError)
			rig.Equal(t, "the model was asked", len(w.Requests()) > 0, true)
		}
	}
}
