package git

import (
	"context"
	"path/filepath"
	"strings"
)

// Edited maps each tracked file whose content is not the index's to the id of its bytes, which is empty if it is gone.
func (w *Worktree) Edited(ctx context.Context) (map[string]string, error) {
	entries, err := w.git.list(ctx, "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
	edited := map[string]string{}
	for _, entry := range entries {
		fields := strings.SplitN(entry, " ", 9)
		if fields[0] != "1" || fields[1][1] == '.' {
			continue
		}
		// Git also reports a new mode, and a file that nobody has touched if an attribute came after it was committed.
		if id := rawID(filepath.Join(w.dir, fields[8]), w.repo.format); id != fields[7] {
			edited[fields[8]] = id
		}
	}
	return edited, err
}
