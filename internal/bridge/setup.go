package bridge

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"troupe/internal/home"
	"troupe/internal/tools"
	"troupe/shims"
)

// Setup is all that an installed loader needs to start its shim.
type Setup struct {
	// Entry is the shim's main module.
	Entry string            `json:"entry"`
	Tools []ToolSetup       `json:"tools"`
	Texts map[string]string `json:"texts"`
}

// ToolSetup is a tool as a shim registers it.
type ToolSetup struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  map[string]any `json:"parameters"`
	ReadOnly    bool           `json:"readOnly"`
	Blocking    bool           `json:"blocking"`
}

// SetUpOMP unpacks the oh-my-pi extension.
func SetUpOMP(troupeHome home.Dir) (Setup, error) {
	dir, err := unpack(troupeHome, shims.OMP)
	return Setup{
		Entry: filepath.Join(dir, "omp", "index.mjs"), Tools: toolSetups(),
		Texts: map[string]string{
			"directive": tools.Directive, "modeDescription": tools.ModeDescription, "modeOn": tools.ModeOn,
			"modeOff": tools.ModeOff, "modeRefusal": tools.ModeRefusal, "stillRunning": tools.StillRunning,
		},
	}, err
}

func toolSetups() []ToolSetup {
	var setups []ToolSetup
	for _, t := range tools.All {
		setups = append(setups, ToolSetup{t.Name, t.Description, t.Schema(), t.ReadOnly, t.Blocking})
	}
	return setups
}

// unpack writes a shim where no worker can, in a directory named for its content, which appears whole or not at all.
func unpack(troupeHome home.Dir, files fs.FS) (string, error) {
	hash := sha256.New()
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		fmt.Fprintf(hash, "%s\x00%s\x00", path, content)
		return err
	})
	parent, parentErr := troupeHome.Private("shims")
	if err := errors.Join(err, parentErr); err != nil {
		return "", err
	}
	dir := filepath.Join(parent, fmt.Sprintf("%x", hash.Sum(nil)[:8]))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	stage, err := os.MkdirTemp(parent, "stage")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(stage)
	if err := os.CopyFS(stage, files); err != nil {
		return "", err
	}
	if err := os.Rename(stage, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return dir, nil
}
