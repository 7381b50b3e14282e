package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"

	"troupe/internal/lazy"
)

// ErrNoRepository means that a directory is not the root of a checkout.
var ErrNoRepository = errors.New("not a git repository")

// Repo is a user's checkout. Only Land changes its files or its index.
type Repo struct {
	Git
	layout
	// plain has none of this repository's settings, and confined those for a worktree.
	plain, confined Git
	sparse, partial bool
	excludesFile    string
	// withoutDrivers are the settings that put a merge of lines in place of each of the user's merge drivers.
	withoutDrivers []string
}

// layout is where a checkout keeps things. Common is what its worktrees share.
type layout struct {
	Root, Common   string
	gitDir, format string
}

func (g Git) locate(ctx context.Context, root string) (layout, error) {
	if _, err := os.Stat(root); err != nil {
		return layout{}, fmt.Errorf("the project %s is gone; restore it", root)
	}
	if _, err := os.Lstat(filepath.Join(root, ".git")); err != nil {
		return layout{}, ErrNoRepository
	}
	output, err := g.in(root).read(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--git-dir", "--show-object-format")
	lines := strings.Split(output, "\n")
	if err != nil || len(lines) != 3 {
		return layout{}, errors.Join(fmt.Errorf("git cannot use the repository in %q", root), err, g.in(root).CheckVersion(ctx))
	}
	return layout{Root: root, Common: lines[0], gitDir: lines[1], format: lines[2]}, nil
}

// CheckVersion refuses a git that cannot merge without a checkout.
func (g Git) CheckVersion(ctx context.Context) error {
	version, err := g.read(ctx, "version")
	var major, minor int
	if _, _ = fmt.Sscanf(version, "git version %d.%d", &major, &minor); err == nil && major*1000+minor < 2038 {
		return fmt.Errorf("troupe needs git 2.38 or later, and %s is %s; upgrade it", g.program, version)
	}
	return err
}

var (
	filterKey = lazy.Regexp(`^filter\..+\.(clean|smudge|process)$`)
	driverKey = lazy.Regexp(`^merge\..+\.driver$`)
	hookKey   = lazy.Regexp(`^(hook\..+)\.command$`)
)

// Open opens the checkout whose root is given.
func (g Git) Open(ctx context.Context, root string) (*Repo, error) {
	where, err := g.locate(ctx, root)
	if err != nil {
		return nil, err
	}
	entries, err := g.in(root).list(ctx, "config", "--list", "-z")
	if err != nil {
		return nil, err
	}
	config := map[string]string{}
	for _, entry := range entries {
		key, value, _ := strings.Cut(entry, "\n")
		config[key] = value
	}

	own := g.withConfig("core.fsync=committed,reference", "core.fsyncMethod=batch", "worktree.useRelativePaths=false")
	for key, stand := range map[string]string{"user.name": "troupe", "user.email": "troupe@localhost"} {
		if config[key] == "" {
			own = own.withConfig(key + "=" + stand)
		}
	}
	if config["i18n.commitencoding"] != "" && !utf8.ValidString(config["user.name"]) {
		name, err := own.in(root).nameInUTF8(ctx)
		if err != nil {
			return nil, err
		}
		own = own.withConfig("user.name=" + name)
	}
	own = own.withConfig("i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8") // as all of troupe's text is
	var filters, withoutDrivers []string
	partial := config["extensions.partialclone"] != ""
	for key, command := range config {
		partial = partial || strings.HasSuffix(key, ".promisor") && command == "true"
		if hook := hookKey().FindStringSubmatch(key); hook != nil {
			own = own.withConfig(hook[1] + ".enabled=false")
		}
		if driverKey().MatchString(key) {
			withoutDrivers = append(withoutDrivers, key+"=git merge-file --quiet %A %O %B || exit 1")
		}
		// A filter may be a script in the repository, and a worker chooses both that and the files it applies to.
		if filterKey().MatchString(key) && command != "" && !strings.HasPrefix(key, "filter.lfs.") {
			filters = append(filters, key+`=unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE; cd "$TROUPE_CHECKOUT" || exit; `+command)
		}
	}
	confined := own.forOwnIndex().withEnv("TROUPE_CHECKOUT=" + root).withConfig(filters...).withConfig(lfsFilter...)
	return &Repo{
		Git: own.in(root), layout: where, plain: g, confined: confined,
		sparse: config["core.sparsecheckout"] == "true", partial: partial, excludesFile: config["core.excludesfile"], withoutDrivers: withoutDrivers,
	}, nil
}

// lfsFilter applies whether or not LFS is set up, since without it git would swap pointers and content in silence.
var lfsFilter = []string{"filter.lfs.required=true", "filter.lfs.process=command -v git-lfs >/dev/null || " +
	"{ echo 'This repository uses Git LFS; install git-lfs.' >&2; exit 1; }; exec git-lfs filter-process"}

// checkoutWorkers takes half the cores. A parallel checkout does more work in all, so on a busy machine it is slower.
var checkoutWorkers = fmt.Sprint("checkout.workers=", max(1, runtime.NumCPU()/2))

// forOwnIndex turns off the settings with which git would overlook a change, or refuse one.
func (g Git) forOwnIndex() Git {
	return g.withConfig("core.ignoreStat=false", "core.splitIndex=false", "core.untrackedCache=false", "core.safecrlf=false",
		checkoutWorkers)
}

// Heads starts the full name of every branch.
const Heads = "refs/heads/"

// Branch is the branch that is checked out, or empty if none is.
func (r *Repo) Branch(ctx context.Context) (string, error) {
	ref, err := r.read(ctx, "symbolic-ref", "--quiet", "HEAD")
	if exitedWith(err, 1) {
		return "", nil
	}
	return strings.TrimPrefix(ref, Heads), err
}

// Inspect gives a branch's commit, which is empty if there is no such branch, and where it is checked out, if anywhere.
func (r *Repo) Inspect(ctx context.Context, branch string) (commit, checkedOutIn string, err error) {
	registry.Lock()
	defer registry.Unlock()
	output, err := r.read(ctx, "for-each-ref", "--format=%(objectname) %(worktreepath)", Heads+branch)
	commit, checkedOutIn, _ = strings.Cut(output, " ")
	return commit, checkedOutIn, err
}

// CheckedOutIn lists the worktrees that have a branch checked out. Unlike Inspect, it reads none of the branch's siblings.
func (r *Repo) CheckedOutIn(ctx context.Context, branch string) (dirs []string, _ error) {
	registry.Lock()
	defer registry.Unlock()
	lines, err := r.list(ctx, "worktree", "list", "--porcelain", "-z")
	var dir string
	for _, line := range lines {
		if path, starts := strings.CutPrefix(line, "worktree "); starts {
			dir = path
		} else if line == "branch "+Heads+branch {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// Creation tells a branch from an earlier one of its name, whose reflog was deleted with it.
// It is empty if the reflog does not begin with the making of the branch.
func (r *Repo) Creation(ctx context.Context, branch string) (string, error) {
	entries, err := r.read(ctx, "reflog", "show", "--no-show-signature", "--date=unix", "--format=%H %gD %gs", Heads+branch, "--")
	commit, rest, _ := strings.Cut(entries[strings.LastIndex(entries, "\n")+1:], " ")
	_, rest, _ = strings.Cut(rest, "@{")
	if when, _, created := strings.Cut(rest, "} branch: Created from "); created {
		return commit + " " + when, err
	}
	return "", err
}

// Reaches reports whether a commit is in the history of another.
func (r *Repo) Reaches(ctx context.Context, from, commit string) (bool, error) {
	return r.holds(ctx, "merge-base", "--is-ancestor", commit, from)
}

// RefsReaching lists the refs that have a commit in their history.
func (r *Repo) RefsReaching(ctx context.Context, commit string) ([]string, error) {
	refs, err := r.read(ctx, "for-each-ref", "--format=%(refname)", "--contains", commit)
	return strings.FieldsFunc(refs, func(r rune) bool { return r == '\n' }), err
}

// Ignored lists the checkout's ignored files that match the globs.
func (r *Repo) Ignored(ctx context.Context, globs []string) ([]string, error) {
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}
	for _, glob := range globs {
		args = append(args, ":(glob)"+glob)
	}
	return r.list(ctx, args...)
}
