package dsh

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"troupe/internal/home"
	"troupe/shims"
)

// compatPlugins keep the sessions and keys of older DSH working in a host, and its single executable small.
var compatPlugins = []row{
	{ID: "troupe-migration", Name: "common/migration.mjs"},
	{ID: "troupe-credentials", Name: "dsh-host/credentials.mjs"},
	{ID: "troupe-addons", Name: "dsh-host/addons.mjs"},
}

// writeCompatPatch puts into dir the patch with the settings file and compatPlugins, to apply after overlay. It returns its path.
func writeCompatPatch(troupeHome home.Dir, dir string, launch Launch, overlay string) (string, error) {
	plugins, err := shims.Unpack(troupeHome, shims.DSHHost)
	if err != nil {
		return "", err
	}
	patched, _ := readPatches(slices.Concat(launch.headlessPatches(), []string{overlay})...) // DSH says what is wrong with one
	rows, err := settingsRows(launch, patched)
	if err != nil {
		return "", err
	}
	rows = allowKeyless(rows, patched)
	for _, plugin := range compatPlugins {
		plugin.Name = (&url.URL{Scheme: "file", Path: filepath.Join(plugins, plugin.Name)}).String()
		rows = append(rows, row{Insert: []row{plugin}})
	}
	patch, err := json.Marshal(rows)
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "compat.yml")
	return path, os.WriteFile(path, patch, 0o600)
}
