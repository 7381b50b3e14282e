package dsh

import (
	"maps"
	"slices"
	"strings"
)

// noCredential is a header's value that the plugin takes out before a request is sent.
const noCredential = "troupe-no-credential"

// allowKeyless adds to rows what a provider needs that is spelled out with no key, such as a local server: DSH's adapter
// sends no request without a key or a header in its place. patched are the rows as they are before those.
func allowKeyless(rows []row, patched map[string]row) []row {
	config := patched[providersRow].Config
	if i := slices.IndexFunc(rows, func(r row) bool { return r.ID == providersRow }); i >= 0 {
		config = rows[i].Config
	}
	providers, _ := config["providers"].(map[string]any)
	keyless := map[string]any{}
	for name, value := range providers {
		p, _ := value.(map[string]any)
		headers, _ := p["headers"].(map[string]any)
		if p["api"] == nil || p["baseURL"] == nil || p["apiKeyEnv"] != nil || slices.ContainsFunc(slices.Collect(maps.Keys(headers)), isAuthHeader) {
			continue
		}
		// The adapter may find a key by itself, so this must not be the header that would carry it.
		header := "cf-aig-authorization"
		if p["api"] == "anthropic-messages" {
			header = "authorization"
		}
		keyless[name] = map[string]any{"headers": map[string]any{header: noCredential}}
	}
	if len(keyless) == 0 {
		return rows
	}
	return append(rows, row{ID: providersRow, Config: merged(config, map[string]any{"providers": keyless})})
}

func isAuthHeader(name string) bool { return strings.HasSuffix(strings.ToLower(name), "authorization") }
