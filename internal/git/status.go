package git

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// status is how a directory differs from its index.
type status struct {
	changed, deleted, ignored, nested []string
	// untracked are those of changed that the index lacks. deletedBlobs has the content of deleted.
	untracked, deletedBlobs map[string]bool
}

func (g Git) status(ctx context.Context, format string) (s status, _ error) {
	entries, err := g.list(ctx, "status", "--porcelain=v2", "-z", "--no-renames", "--no-show-stash", "--untracked-files=all",
		"--ignored=matching", "--ignore-submodules=all")
	s.untracked, s.deletedBlobs = map[string]bool{}, map[string]bool{}
	for _, entry := range entries {
		switch kind, rest := entry[0], entry[2:]; {
		case kind == '!':
			s.ignored = append(s.ignored, rest)
		case kind == '?' && strings.HasSuffix(rest, "/"):
			s.nested = append(s.nested, rest)
		case kind == '?':
			s.changed, s.untracked[rest] = append(s.changed, rest), true
		case kind == 'u': // whatever file is there stands for the conflict
			s.changed = append(s.changed, strings.SplitN(rest, " ", 10)[9])
		case kind == '1':
			fields := strings.SplitN(rest, " ", 8)
			state, indexMode, fileMode, blob, path := fields[0][1], fields[3], fields[4], fields[6], fields[7]
			switch {
			case state == 'D':
				s.deleted, s.deletedBlobs[blob] = append(s.deleted, path), true
			case state == '.':
			// Git also reports a file that nobody has touched, if an attribute came after it was committed.
			case indexMode != fileMode || rawID(filepath.Join(g.dir, path), format) != blob:
				s.changed = append(s.changed, path)
			}
		}
	}
	return s, err
}

func newHash(format string) hash.Hash {
	if format == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// rawID is the id of a blob with exactly a file's bytes, or empty if it is no file that can be read.
func rawID(path, format string) string {
	info, err := os.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := newHash(format)
	fmt.Fprintf(sum, "blob %d\x00", info.Size())
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}
