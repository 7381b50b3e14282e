package git

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// AnyValue, as the value that a ref must still have, lets it have any.
const AnyValue = "any"

// ChangeRef moves a ref that still points at from, and says why in its reflog. An empty id is no ref.
func (g Git) ChangeRef(ctx context.Context, ref, from, to, why string) error {
	args := []string{"update-ref", "--no-deref", "-m", why, "--", ref, to}
	if to == "" {
		args = []string{"update-ref", "--no-deref", "-d", "--", ref}
	}
	if from != AnyValue {
		args = append(args, from)
	}
	return g.withConfig("user.name=troupe", "user.email=troupe@localhost").run(ctx, args...)
}

// PointRef makes a ref a symbolic one.
func (g Git) PointRef(ctx context.Context, ref, target, why string) error {
	return g.withConfig("user.name=troupe", "user.email=troupe@localhost").run(ctx, "symbolic-ref", "-m", why, "--", ref, target)
}

// ReadRefs gives HEAD, the refs and the stash as git's files would have them. What git cannot read is left out.
func (g Git) ReadRefs(ctx context.Context) (head string, refs map[string]string, stash []string) {
	if target, err := g.read(ctx, "symbolic-ref", "--quiet", "HEAD"); err == nil {
		head = "ref: " + target
	} else {
		head, _ = g.Resolve(ctx, "HEAD")
	}
	refs = map[string]string{}
	lines, _ := g.read(ctx, "for-each-ref", "--format=%(refname) %(if)%(symref)%(then)ref: %(symref)%(else)%(objectname)%(end)")
	for line := range strings.Lines(lines) {
		ref, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[ref] = value
	}
	if refs["refs/stash"] != "" {
		delete(refs, "refs/stash")
		stash, _ = g.list(ctx, "log", "--walk-reflogs", "--no-show-signature", "-z", "--format=%H %H %gn <%ge> %ct +0000%x09%gs", "refs/stash", "--")
		slices.Reverse(stash)
	}
	return head, refs, stash
}

// PushStash puts a commit on top of the stash.
func (g Git) PushStash(ctx context.Context, id, message string) error {
	return g.run(ctx, "update-ref", "--create-reflog", "-m", message, "refs/stash", id)
}

// DropStash drops an entry, counted from the top.
func (g Git) DropStash(ctx context.Context, number int) error {
	return g.run(ctx, "reflog", "delete", "--updateref", "--rewrite", fmt.Sprintf("refs/stash@{%d}", number))
}
