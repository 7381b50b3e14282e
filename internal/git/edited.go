package git

import (
	"context"
	"path/filepath"
	"strings"
)

// Edited maps each tracked file whose content is not the index's to the id of its bytes, which is empty if it is gone.
func (w *Worktree) Edited(ctx context.Context) (map[string]string, error) {
	entries, err := w.git.list(ctx, "ls-files", "-z", "--modified", "--stage")
	edited := map[string]string{}
	for _, entry := range entries {
		staged, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(staged)
		const submodule = "160000"
		if id := rawID(filepath.Join(w.dir, path), w.repo.format); fields[0] != submodule && id != fields[1] {
			edited[path] = id
		}
	}
	return edited, err
}
