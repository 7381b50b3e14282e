package directors

import (
	"context"
	"time"

	"troupe/internal/api"
)

// ListText is List with a row of text for each run.
func (cl *Client) ListText(ctx context.Context, req api.ListTextRequest) ([][]string, error) {
	listed, err := cl.List(ctx, req.ListRequest)
	rows, now := make([][]string, len(listed)), time.Now()
	for i, l := range listed {
		if req.Table {
			rows[i] = l.Cells(now)
		} else {
			rows[i] = []string{l.Line()}
		}
	}
	return rows, err
}
