package bridge

import (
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
	dir, err := shims.Unpack(troupeHome, shims.OMP)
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
