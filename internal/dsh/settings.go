package dsh

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/goccy/go-yaml"
)

// settingsFile is where older DSH keeps every profile's settings, and where the private runtime's users keep theirs.
const settingsFile = "settings.yaml"

// settingsImporter is the row with which newer DSH would move settingsFile into the first profile to boot: ours, so that
// the user's other profiles lost it. DSH skips a patch whose name is not the row's, so older DSH keeps its row of this id.
var settingsImporter = row{ID: "settings", Name: "@deepseek-ai/dsh-settings", Disabled: true}

// settingsSections are the sections of settingsFile that matter to a host, each with its row. A patch replaces a
// row's whole config, so Config repeats what DSH ships there and the row's schema does not default to.
var settingsSections = []struct {
	name string
	row
}{
	{providersRow, row{ID: providersRow}},
	{"llm-deepseek", row{ID: "llm-deepseek"}},
	{"agent-default-model", row{ID: "agent-default-model", Config: map[string]any{"provider": DefaultProvider, "model": "deepseek-flash"}}},
	{"agent-loop", row{ID: "agent-loop"}},
	{"web-search-deepseek", row{ID: "web-search-deepseek"}},
	{"shell", row{ID: "bash-sandbox", Config: map[string]any{"timeoutMs": 60000}}},
}

// settingsText is empty if there is no file.
func (l Launch) settingsText() (text []byte, exists bool, _ error) {
	text, err := os.ReadFile(filepath.Join(l.Home, settingsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return text, true, err
}

// settingsRows lay settingsFile over the configs that the rows have from patches, as DSH itself would, and leave the file alone.
func settingsRows(launch Launch, patched map[string]row) ([]row, error) {
	text, exists, err := launch.settingsText()
	if !exists {
		return nil, nil
	}
	var sections map[string]any
	if err == nil {
		err = yaml.Unmarshal(bytes.TrimPrefix(text, []byte("\uFEFF")), &sections)
	}
	path := filepath.Join(launch.Home, settingsFile)
	if err != nil {
		// The lines that the parser would quote may hold a key.
		return nil, fmt.Errorf("cannot read %s: %s; correct it", path, yaml.FormatError(err, false, false))
	}
	rows := []row{settingsImporter}
	for _, section := range settingsSections {
		values, ok := sections[section.name].(map[string]any)
		if !ok && sections[section.name] != nil {
			return nil, fmt.Errorf("cannot read %s: %s must be a mapping; correct it", path, section.name)
		}
		if len(values) > 0 {
			config := section.Config
			if patched[section.ID].Config != nil {
				config = patched[section.ID].Config
			}
			rows = append(rows, row{ID: section.ID, Config: merged(config, values)})
		}
	}
	return rows, nil
}

// merged joins mappings at every depth. Any other value of over replaces that of under.
func merged(under, over map[string]any) map[string]any {
	both := overlaid(under, over)
	for key, value := range over {
		lower, _ := under[key].(map[string]any)
		if upper, ok := value.(map[string]any); ok && lower != nil {
			both[key] = merged(lower, upper)
		}
	}
	return both
}
