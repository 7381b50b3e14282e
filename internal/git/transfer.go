package git

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/lazy"
)

var objectID = lazy.Regexp(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

func checkIDs(ids ...string) error {
	if i := slices.IndexFunc(ids, func(id string) bool { return !objectID().MatchString(id) }); i >= 0 {
		return fmt.Errorf("%.80q is not the id of a commit", ids[i])
	}
	return nil
}

// Bundle writes a pack of what the commits have, and those that the receiver has do not. Any of the latter may be unknown here.
func (r *Repo) Bundle(ctx context.Context, to io.Writer, commits, has []string) error {
	if err := checkIDs(slices.Concat(commits, has)...); err != nil {
		return err
	}
	revisions := slices.Clone(commits)
	if len(has) > 0 {
		known, err := r.read(ctx, append([]string{"rev-list", "--no-walk", "--ignore-missing"}, has...)...)
		if err != nil {
			return err
		}
		for id := range strings.FieldsSeq(known) {
			revisions = append(revisions, "^"+id)
		}
	}
	return r.withEnv("GIT_NO_REPLACE_OBJECTS=1").stream(ctx, strings.Join(revisions, "\n")+"\n", to,
		"pack-objects", "--quiet", "--revs", "--thin", "--delta-base-offset", "--stdout")
}

// Unbundle adds a Bundle's objects, and points a ref at one of its commits. A small one is unpacked, or packs would pile up.
// With strict, it refuses objects that are malformed or lack what they name.
func (r *Repo) Unbundle(ctx context.Context, pack io.Reader, strict bool, ref, commit string) error {
	const small = 1 << 20
	start, err := io.ReadAll(io.LimitReader(pack, small))
	if err := cmp.Or(err, checkIDs(commit)); err != nil {
		return err
	}
	args := []string{"unpack-objects", "-q"}
	if len(start) == small {
		args = []string{"index-pack", "--stdin", "--fix-thin"}
	}
	if strict {
		args = append(args, "--strict")
	}
	if err := r.pipe(ctx, io.MultiReader(bytes.NewReader(start), pack), nil, args...); err != nil {
		return err
	}
	return r.SetRef(ctx, ref, commit)
}

// Tips are the commits of the refs under a prefix.
func (r *Repo) Tips(ctx context.Context, prefix string) ([]string, error) {
	ids, err := r.read(ctx, "for-each-ref", "--format=%(objectname)", prefix)
	return strings.Fields(ids), err
}

// UsualRefs are those that a brief or a check may name: the main branch and these others, the same at origin, and the highest tags.
func (r *Repo) UsualRefs(ctx context.Context, branches ...string) (map[string]string, error) {
	const mostTags = 200
	args := []string{"for-each-ref", "--sort=-version:refname", "--format=%(objectname) %(refname)", "refs/tags", "refs/remotes/origin/HEAD"}
	for _, branch := range append(branches, "main", "master") {
		args = append(args, Heads+branch, "refs/remotes/origin/"+branch)
	}
	lines, err := r.read(ctx, args...)
	refs := map[string]string{}
	for line := range strings.Lines(lines) { // the tags come first
		if id, ref, _ := strings.Cut(strings.TrimSpace(line), " "); len(refs) < mostTags || slices.Contains(args, ref) {
			refs[ref] = id
		}
	}
	return refs, err
}

// SetRefs points each of some refs at an object.
func (r *Repo) SetRefs(ctx context.Context, refs map[string]string) error {
	var commands strings.Builder
	for ref, id := range refs {
		commands.WriteString("update " + ref + "\x00" + id + "\x00\x00")
	}
	_, err := r.feed(ctx, commands.String(), "update-ref", "--no-deref", "-z", "--stdin")
	return err
}

// NeedsCheckout names what a repository has that its commits alone do not bring, if anything.
func (r *Repo) NeedsCheckout(ctx context.Context) (string, error) {
	if _, err := os.Lstat(filepath.Join(r.Root, ".gitmodules")); err == nil {
		return "submodules", nil
	} else if r.partial {
		return "a partial clone's gaps", nil
	}
	filtered, err := r.read(ctx, "ls-files", "-z", "--", ":(exclude,attr:!filter)")
	if filtered != "" {
		return "files in LFS or under another filter", err
	}
	return "", err
}

// Origin is what a mirror needs of a repository besides its commits.
type Origin struct {
	Format string
	// Files has the content of those that say what is ignored, what attributes a file has, and where a shallow history ends.
	Files map[string]string
}

// Origin has the user's global rules too.
func (r *Repo) Origin() Origin {
	read := func(paths ...string) (text string) {
		for _, path := range paths {
			if content, err := os.ReadFile(path); err == nil { // most do not exist
				text += strings.TrimSuffix(string(content), "\n") + "\n"
			}
		}
		return text
	}
	global := func(setting, name string) string {
		if rest, ok := strings.CutPrefix(setting, "~/"); ok {
			return filepath.Join(r.variable("HOME"), rest)
		}
		return cmp.Or(setting, filepath.Join(cmp.Or(r.variable("XDG_CONFIG_HOME"), filepath.Join(r.variable("HOME"), ".config")), "git", name))
	}
	return Origin{r.format, map[string]string{
		"info/exclude":    read(global(r.excludesFile, "ignore"), filepath.Join(r.Common, "info/exclude")),
		"info/attributes": read(filepath.Join(r.Common, "info/attributes")),
		"shallow":         read(filepath.Join(r.Common, "shallow")),
	}}
}

// OpenMirror opens a repository that stands in for an origin on another machine, and makes it if need be.
// Its checkout has no commit, and ignores every file.
func (g Git) OpenMirror(ctx context.Context, root string, o Origin) (*Repo, error) {
	marker := filepath.Join(root, ".gitignore")
	if _, err := os.Stat(marker); err != nil {
		if err := os.MkdirAll(filepath.Join(root, ".git", "info"), 0o700); err != nil {
			return nil, err
		}
		for _, args := range [][]string{
			{"init", "--quiet", "--template=", "--object-format=" + o.Format},
			{"config", "core.excludesFile", os.DevNull}, // the origin's rules are all that count
			{"config", "core.autocrlf", "false"},
		} {
			if err := g.in(root).run(ctx, args...); err != nil {
				return nil, err
			}
		}
		if err := os.WriteFile(marker, []byte("*\n"), 0o600); err != nil {
			return nil, err
		}
	}
	for _, name := range []string{"info/exclude", "info/attributes", "shallow"} {
		path, content := filepath.Join(root, ".git", name), o.Files[name]
		old, _ := os.ReadFile(path) // there may be none
		if name == "shallow" {      // its own history stays short when the origin's is deepened
			content = strings.Join(slices.Compact(slices.Sorted(strings.Lines(string(old)+content))), "")
		}
		if content == string(old) {
			continue
		}
		if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
			return nil, err
		} else if err := os.Rename(path+".new", path); err != nil {
			return nil, err
		}
	}
	return g.Open(ctx, root)
}

// Collect packs a mirror, if git finds that due.
func (r *Repo) Collect(ctx context.Context) error {
	return r.withConfig("gc.auto=6700", "gc.autoDetach=false").run(ctx, "gc", "--auto", "--quiet")
}
