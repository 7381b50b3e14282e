package worker

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"troupe/internal/home"
	"troupe/internal/lazy"
)

// checkout finds the paths in a text that lead into the user's checkout, and their counterparts in a worktree.
type checkout struct {
	dir, worktree, userHome string
	// own are directories that may lie in the checkout, and are no part of the project.
	own []string
	// paths matches what stands before an absolute path, and the path.
	paths *regexp.Regexp
}

// checkout is nil without a worktree, and for a repository that holds the user's home, and so their tools.
func (p Place) checkout() *checkout {
	userHome := p.Launch.Env["HOME"]
	if p.Worktree == nil || home.Contains(p.Worktree.Checkout, resolve(userHome)) {
		return nil
	}
	dir := p.Worktree.Checkout
	const before, rest = `((?:^|[\s=:,;|&(<>\x60]|\s-[IL]|^-[IL])["']?)`, `[^\s"'\x60=:,;|&()<>]*`
	// The checkout's own name may have any character.
	starts := regexp.QuoteMeta(dir) + "|" + regexp.QuoteMeta(strings.ReplaceAll(dir, " ", `\ `)) + `|(?:~|\$HOME|\$\{HOME\})?/`
	return &checkout{
		dir: dir, worktree: p.Worktree.Root, userHome: userHome,
		own:   []string{p.Worktree.Root, p.Worktree.GitDir, string(p.Home), p.CacheDir},
		paths: regexp.MustCompile(before + "((?:" + starts + ")" + rest + ")"),
	}
}

var homeSpelling = lazy.Regexp(`^(~|\$HOME|\$\{HOME\})`)

// counterpart is the worktree's path for one in the checkout, however that is spelled, and otherwise empty.
func (c *checkout) counterpart(path string) string {
	path = homeSpelling().ReplaceAllLiteralString(strings.ReplaceAll(path, `\ `, " "), c.userHome)
	if !filepath.IsAbs(path) {
		return ""
	}
	// The first part that is in the checkout decides: the links below it are the worktree's own affair.
	for end := 1; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		if start := resolve(path[:end]); home.Contains(c.dir, start) {
			whole := start + path[end:]
			isOwn := func(dir string) bool { return home.Contains(c.dir, dir) && home.Contains(dir, whole) }
			if !home.Contains(c.dir, filepath.Clean(whole)) || slices.ContainsFunc(c.own, isOwn) {
				return ""
			}
			return c.worktree + strings.TrimPrefix(whole, c.dir)
		}
	}
	return ""
}

// isInstalled reports whether the counterpart of a path is among the tools and packages that the user has installed in the checkout.
func (c *checkout) isInstalled(counterpart string) bool {
	for dir := filepath.Join(c.dir, strings.TrimPrefix(counterpart, c.worktree)); dir != c.dir; dir = filepath.Dir(dir) {
		if strings.HasSuffix(dir, "/node_modules/.bin") || exists(dir+"/pyvenv.cfg") || exists(dir+"/conda-meta") {
			return true
		}
	}
	return false
}

// replace gives each path into the checkout its counterpart, if wanted accepts that.
func (c *checkout) replace(text string, wanted func(counterpart string) bool) string {
	return c.paths.ReplaceAllStringFunc(text, func(match string) string {
		parts := c.paths.FindStringSubmatch(match)
		before, path := parts[1], parts[2]
		// A URL has a host after two slashes, and a path after more.
		if extra := len(path) - len(strings.TrimLeft(path, "/")) - 1; extra == 1 {
			return match
		} else if extra > 1 {
			before, path = before+path[:extra], path[extra:]
		}
		if counterpart := c.counterpart(path); counterpart != "" && wanted(counterpart) {
			return before + counterpart
		}
		return match
	})
}

// resolve follows the links in a path that exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
