package pinned

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"
)

const reportEvery = 3 * time.Second

// packages lists the directories that a whole install has on this platform.
func (p platform) packages() ([]string, error) {
	var lock struct {
		Packages map[string]struct {
			Optional      bool
			OS, CPU, Libc json.RawMessage // a string, or a list of them
		}
	}
	if err := json.Unmarshal(lockfile, &lock); err != nil {
		return nil, fmt.Errorf("read the embedded lockfile: %w", err)
	}
	has := func(field json.RawMessage, name string) bool { return bytes.Contains(field, []byte(`"`+name+`"`)) }
	var dirs []string
	for dir, pkg := range lock.Packages {
		native := has(pkg.OS, p.os) && has(pkg.CPU, p.cpu) && !has(pkg.Libc, "musl")
		if dir != "" && (native || !pkg.Optional) {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return dirs, nil
}

func missing(dir string, packages []string) []string {
	return slices.DeleteFunc(slices.Clone(packages), func(pkg string) bool { return exists(filepath.Join(dir, pkg, "package.json")) })
}

// report writes a line now and then on how many packages have reached dir, until stop is called.
func report(progress io.Writer, dir string, packages []string) (stop func()) {
	start := time.Now()
	ticker := time.NewTicker(reportEvery)
	done := make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				elapsed := time.Since(start).Round(time.Second)
				// npm spends most of its time on the registry before it unpacks anything.
				if present := len(packages) - len(missing(dir, packages)); present == 0 {
					fmt.Fprintf(progress, "  fetching %d packages, %s\n", len(packages), elapsed)
				} else {
					fmt.Fprintf(progress, "  unpacking %d of %d packages, %s\n", present, len(packages), elapsed)
				}
			}
		}
	}()
	return func() { done <- struct{}{} }
}
