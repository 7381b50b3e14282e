package merge

import (
	"context"
	"slices"
	"sync"
	"time"

	"troupe/internal/awake"
	"troupe/internal/notify"
	"troupe/internal/run"
)

// longestRepair is how long one slow repair holds up the others of its files.
const longestRepair = 15 * time.Minute

// repairs lets the conflicts in one file be repaired one after the other. Of repairs made side by side only the first would merge.
type repairs struct {
	mu      sync.Mutex
	claims  []*claim
	changed notify.Signal
}

// claim is a run's place in the order of repairs.
type claim struct {
	integration string
	paths       []string
}

// AwaitRepair returns once no earlier conflict in these files is being repaired. The caller must call done when its repair has had its verdict.
func (m Merger) AwaitRepair(ctx context.Context, into run.MergeSpec, paths []string) (done func(), _ error) {
	r, c := &m.queue().repairs, &claim{into.Integration, paths}
	r.mu.Lock()
	r.claims = append(r.claims, c)
	r.mu.Unlock()
	for changed, told := r.changed.Next(), false; r.blocks(c); changed = r.changed.Next() {
		if !told {
			told = true
			m.Report.Activity("waiting for another worker's repair of the same files")
		}
		select {
		case <-changed:
		case <-ctx.Done():
			r.remove(c)
			return nil, context.Cause(ctx)
		}
	}
	stop := awake.AfterFunc(longestRepair, func() { r.remove(c) })
	return func() { stop(); r.remove(c) }, nil
}

func (r *repairs) blocks(c *claim) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.claims[:slices.Index(r.claims, c)], func(earlier *claim) bool {
		return earlier.integration == c.integration && slices.ContainsFunc(earlier.paths, func(path string) bool { return slices.Contains(c.paths, path) })
	})
}

func (r *repairs) remove(c *claim) {
	r.mu.Lock()
	r.claims = slices.DeleteFunc(r.claims, func(other *claim) bool { return other == c })
	r.mu.Unlock()
	r.changed.Fire()
}
