package worker

import (
	"os/exec"
	"runtime"
	"strings"
	"sync"

	"troupe/internal/home"
	"troupe/internal/sandbox"
)

// systemTempDirs are where programs put temporary files, whatever TMPDIR says. The first is for TMPDIR.
var systemTempDirs = sync.OnceValue(func() []string {
	if runtime.GOOS != "darwin" {
		return []string{"/tmp", "/dev/shm"} // POSIX semaphores, as in Python's multiprocessing
	}
	// mktemp, xcrun and Foundation use the per-user directory. /tmp is a link to /private/tmp.
	perUser, err := exec.Command("/usr/bin/getconf", "DARWIN_USER_TEMP_DIR").Output()
	if err != nil {
		return []string{"/tmp"}
	}
	return []string{"/tmp", strings.TrimSpace(string(perUser))}
})

// tempDirs are the temp directories that a worker may write, TMPDIR first. One that would give away
// something that a worker must not change, or could take no new file, is left out, and troupe's own stands in for it as TMPDIR.
func (p Place) tempDirs(chosen sandbox.Sandbox, policy sandbox.Policy) ([]string, error) {
	if !p.Config.Sandbox {
		return nil, nil
	}
	var dirs []string
	for i, dir := range systemTempDirs() {
		dir, err := home.Canonical(dir)
		if policy.Writable = []string{dir}; err != nil || p.givesAway(dir) || chosen.Obstacle(policy, dir) != "" {
			if i > 0 {
				continue
			}
			if dir, err = p.Home.Private("tmp"); err != nil {
				return nil, err
			}
		}
		dirs = append(dirs, dir)
	}
	return dirs, nil
}

func (p Place) givesAway(dir string) bool {
	closed := []string{string(p.Home), p.CacheDir, p.Launch.Home, p.Launch.Env["HOME"]}
	if p.Worktree != nil {
		closed = append(closed, p.Worktree.Checkout, p.Worktree.GitDir)
	}
	for _, protected := range closed {
		if canonical, err := home.Canonical(protected); protected != "" && err == nil && home.Contains(dir, canonical) {
			return true
		}
	}
	return false
}
