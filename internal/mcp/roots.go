package mcp

import (
	"context"
	"net/url"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/internal/run"
)

const (
	rootsLimit = 10 * time.Second
	// From this protocol version, a server asks by returning its question as the call's result.
	asksInResults = "2026-07-28"
	rootsKey      = "roots"
)

// root is the client's first root, if it names one. It may first have a question for the client.
// It asks at every call, since a client may move and not say so.
//
//nolint:staticcheck // roots are deprecated, but are how today's clients name their project
func (s *server) root(ctx context.Context, req *sdk.CallToolRequest) (string, *sdk.CallToolResult, error) {
	roots, answered := req.Params.InputResponses[rootsKey].(*sdk.ListRootsResult)
	if offers := req.ClientCapabilities(); !answered && offers != nil && offers.RootsV2 != nil {
		if init := req.Session.InitializeParams(); init == nil || init.ProtocolVersion >= asksInResults {
			return "", &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{rootsKey: &sdk.ListRootsParams{}}}, nil
		}
		ctx, cancel := context.WithTimeout(ctx, min(rootsLimit, s.maxWait))
		defer cancel()
		var err error
		if roots, err = req.Session.ListRoots(ctx, nil); ctx.Err() != nil {
			return "", nil, run.Errorf(run.InvalidRequest, "the client did not say where its project is (%v); call again", err)
		} // a client that refuses the question has no root
	}
	if roots != nil {
		for _, root := range roots.Roots {
			if uri, err := url.Parse(root.URI); err == nil && uri.Scheme == "file" && uri.Path != "" {
				return uri.Path, nil, nil
			}
		}
	}
	return "", nil, nil
}
