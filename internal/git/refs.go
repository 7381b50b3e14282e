package git

import (
	"context"
	"strings"
)

// Resolve is the id that a revision names, or empty if it names nothing.
func (g Git) Resolve(ctx context.Context, revision string) (string, error) {
	id, err := g.read(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if exitedWith(err, 1) {
		return "", nil
	}
	return id, err
}

// SetRef points a ref at an object.
func (g Git) SetRef(ctx context.Context, ref, id string) error {
	return g.run(ctx, "update-ref", "--no-deref", "-m", "troupe", ref, id)
}

// MoveRef moves a ref that still points at from. An empty from creates it, and an empty to deletes it.
func (g Git) MoveRef(ctx context.Context, ref, from, to string) error {
	if to == "" {
		return g.DeleteRefs(ctx, map[string]string{ref: from})
	}
	return g.run(ctx, "update-ref", "--no-deref", "-m", "troupe", ref, to, from)
}

// DeleteRefs deletes those of the refs that exist. Each must still point where the map says, unless that is empty.
func (g Git) DeleteRefs(ctx context.Context, refs map[string]string) error {
	var commands strings.Builder
	for ref, at := range refs {
		commands.WriteString("delete " + ref + "\x00" + at + "\x00")
	}
	_, err := g.withConfig("core.packedRefsTimeout=10000").feed(ctx, commands.String(), "update-ref", "--no-deref", "-z", "--stdin")
	return err
}
