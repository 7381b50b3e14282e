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

// open connects the director on the first call, in the client's root. It may first have a question for the client.
//
//nolint:staticcheck // roots are deprecated, but are how today's clients name their project
func (s *server) open(ctx context.Context, req *sdk.CallToolRequest) (*director, *sdk.CallToolResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.director != nil {
		return s.director, nil, nil
	}
	roots, answered := req.Params.InputResponses[rootsKey].(*sdk.ListRootsResult)
	if offers := req.ClientCapabilities(); !answered && offers != nil && offers.RootsV2 != nil {
		if init := req.Session.InitializeParams(); init == nil || init.ProtocolVersion >= asksInResults {
			return nil, &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{rootsKey: &sdk.ListRootsParams{}}}, nil
		}
		ctx, cancel := context.WithTimeout(ctx, min(rootsLimit, s.maxWait))
		defer cancel()
		var err error
		if roots, err = req.Session.ListRoots(ctx, nil); ctx.Err() != nil {
			return nil, nil, run.Errorf(run.InvalidRequest, "the client did not say where its project is (%v); call again", err)
		} // a client that refuses the question has no root
	}
	dir := "."
	if roots != nil {
		for _, root := range roots.Roots {
			if uri, err := url.Parse(root.URI); err == nil && uri.Scheme == "file" {
				dir = uri.Path
				break
			}
		}
	}
	var err error
	s.director, err = s.newDirector(dir)
	return s.director, nil, err
}
