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
	// DirectorTools are all that a session may use in director mode.
	DirectorTools []string `json:"directorTools"`
}

// ToolSetup is a tool as a shim registers it.
type ToolSetup struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Parameters  map[string]any `json:"parameters"`
	ReadOnly    bool           `json:"readOnly"`
}

// SetUpOMP unpacks the oh-my-pi extension.
func SetUpOMP(troupeHome home.Dir) (Setup, error) {
	dir, err := shims.Unpack(troupeHome, shims.OMP)
	return Setup{
		Entry: filepath.Join(dir, "omp", "index.mjs"), Tools: toolSetups(), DirectorTools: directorTools(),
		Texts: map[string]string{
			"directive": tools.Directive, "modeDescription": tools.ModeDescription, "modeOn": tools.ModeOn,
			"modeOff": tools.ModeOff, "modeRefusal": tools.ModeRefusal, "stillRunning": tools.StillRunning,
		},
	}, err
}

func toolSetups() []ToolSetup {
	var setups []ToolSetup
	for _, t := range tools.All {
		setups = append(setups, ToolSetup{t.Name, t.Description, t.Schema(), t.ReadOnly})
	}
	return setups
}

// directorTools leaves a director what it needs to read, to plan and to end the mode.
func directorTools() []string {
	names := []string{"read", "todo"}
	for _, t := range tools.All {
		if !t.Blocking {
			names = append(names, t.Name)
		}
	}
	return append(names, "dvibe")
}
