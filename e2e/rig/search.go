package rig

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
)

// FilesWith lists the files in TROUPE_HOME that have the text. DSH's sessions are compressed, and so are not searched.
func (r *Rig) FilesWith(text string) (paths []string) {
	r.T.Helper()
	Must(r.T, filepath.WalkDir(r.State(""), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(text)) { // one that has gone has nothing
				paths = append(paths, path)
			}
		}
		return err
	}))
	return paths
}
