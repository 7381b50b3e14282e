package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"troupe/internal/lazy"
)

// Refusal is why git will not take a file.
type Refusal string

// The refusals, as a user reads them.
const (
	InvalidPath Refusal = "git takes no such path"
	SpecialFile Refusal = "git takes no pipe, socket or device"
	Unreadable  Refusal = "unreadable"
	BadEncoding Refusal = "not in the encoding that .gitattributes gives it"
)

// encodingComplaint is how git gives up on one file's working-tree-encoding.
var encodingComplaint = lazy.Regexp(`fatal: (BOM is|failed to encode|encoding ')`)

// addFiles adds all that git will take, and puts the others in refused. What is no one file's fault is an error.
func (g Git) addFiles(ctx context.Context, gitDir string, paths []string, refused map[string]Refusal) error {
	paths = slices.DeleteFunc(paths, func(path string) bool {
		refusal := unfit(filepath.Join(g.dir, path))
		if refusal != "" {
			refused[path] = refusal
		}
		return refusal != ""
	})
	return g.addHalving(ctx, gitDir, paths, refused)
}

// unfit finds beforehand the files at which git would stop.
func unfit(path string) Refusal {
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return Unreadable
	case err != nil || info.IsDir() || info.Mode()&fs.ModeSymlink != 0:
		return ""
	case !info.Mode().IsRegular():
		return SpecialFile
	}
	if errors.Is(unix.Access(path, unix.R_OK), fs.ErrPermission) {
		return Unreadable
	}
	return ""
}

// addHalving adds the paths at once, and halves them to find one whose encoding stops git.
func (g Git) addHalving(ctx context.Context, gitDir string, paths []string, refused map[string]Refusal) error {
	if len(paths) == 0 {
		return nil
	}
	complaints, err := g.addOnce(ctx, gitDir, paths)
	switch {
	case err == nil:
		for _, path := range paths {
			if strings.Contains(complaints, "Ignoring path "+path+"\n") {
				refused[path] = InvalidPath
			}
		}
		return nil
	case !encodingComplaint().MatchString(complaints):
		return err
	case len(paths) == 1:
		refused[paths[0]] = BadEncoding
		return nil
	}
	if err := g.addHalving(ctx, gitDir, paths[:len(paths)/2], refused); err != nil {
		return err
	}
	return g.addHalving(ctx, gitDir, paths[len(paths)/2:], refused)
}

// addOnce returns git's complaints, since it passes over an invalid path and still succeeds.
func (g Git) addOnce(ctx context.Context, gitDir string, paths []string) (string, error) {
	stderr, err := os.CreateTemp(gitDir, "stderr")
	if err != nil {
		return "", err
	}
	defer os.Remove(stderr.Name())
	defer stderr.Close()
	g.stderr = stderr
	err = g.updateIndex(ctx, paths, "--add", "--remove", "--replace", "--stdin")
	complaints, readErr := os.ReadFile(stderr.Name())
	return string(complaints), errors.Join(err, readErr)
}
