package git

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Dirs finds a checkout's git directory, and the one that its worktrees share, without running git: they may be damaged.
// Both are empty if there is none.
func Dirs(checkout string) (gitDir, common string) {
	gitDir = filepath.Join(checkout, ".git")
	if target := pointer(gitDir, "gitdir: "); target != "" {
		gitDir = target
	}
	gitDir, err := filepath.EvalSymlinks(gitDir)
	if info, statErr := os.Stat(gitDir); err != nil || statErr != nil || !info.IsDir() {
		return "", ""
	}
	if target := pointer(filepath.Join(gitDir, "commondir"), ""); target != "" {
		if common, err := filepath.EvalSymlinks(target); err == nil {
			return gitDir, common
		}
	}
	return gitDir, gitDir
}

// pointer is the path that a small file holds after a prefix, or empty.
func pointer(file, prefix string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > 8192 {
		return ""
	}
	content, _ := os.ReadFile(file) // then it points nowhere
	target, found := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), prefix)
	switch {
	case !found || target == "":
		return ""
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

// At is git in one of the user's git directories. checkout has its files, or is any directory if it has none.
func (g Git) At(gitDir, checkout string) Git {
	return g.in(checkout, "--git-dir="+gitDir, "--work-tree="+checkout)
}

// Borrowing is git that also reads the objects of another directory.
func (g Git) Borrowing(objects string) Git {
	return g.withEnv("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + strconv.Quote(objects))
}
