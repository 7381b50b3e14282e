package dsh

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWorkersGetTheProvidersOfOtherProfiles(t *testing.T) {
	const credentials = `{"id":"credentials","disabled":false},{"id":"authorization","disabled":false},{"id":"deepseek-account","disabled":false}`
	for name, c := range map[string]struct {
		patches map[string]string
		want    string
	}{
		"a new home":    {nil, credentials},
		"empty patches": {map[string]string{"web": "# nothing\n[]\n", "headless": "", "tui": "# nothing\n"}, credentials},
		"the settings page's rows, as Windows saves them": {
			map[string]string{"web": "\uFEFF- id: llm-deepseek\r\n  config:\r\n    baseURL: !!js process.env.URL ?? 'x'\r\n\r\n- id: tools\r\n  config: {mode: ptc}\r\n"},
			credentials + `,{"id":"llm-deepseek","config":{"baseURL":{"__jsExpr":"process.env.URL ?? 'x'"}}}`,
		},
		"providers merge, and headless wins": {
			map[string]string{
				"headless": "- {id: llm-pi-ai, config: {providers: {a: {n: 1}}}}\n- {id: agent-default-model, config: {model: mine}}\n",
				"web":      "- {id: llm-pi-ai, config: {providers: {a: {n: 2}, b: {n: 2}}}}\n- {id: agent-default-model, config: {model: other}}\n",
				"trial":    "- {id: llm-pi-ai, config: {providers: {b: {n: 3}, c: {n: 3}}}}\n- {id: llm-deepseek, config: {baseURL: elsewhere}}\n",
				"broken":   "- {id: [",
			},
			credentials + `,{"id":"llm-pi-ai","config":{"providers":{"a":{"n":1},"b":{"n":2},"c":{"n":3}}}}`,
		},
		"a store that the user turned off": {
			map[string]string{"headless": "- {id: credentials, disabled: true}\n- id: authorization\n  disabled: !!js \"!process.env.X\"\n- insert: [{id: g, group: true, config: [{id: x}]}]\n"},
			`{"id":"deepseek-account","disabled":false}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for profile, text := range c.patches {
				dir := filepath.Join(home, "profiles", profile)
				if err := os.MkdirAll(dir, 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(filepath.Join(dir, PatchFile), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			got, err := json.Marshal(providerRows(Launch{Home: home}))
			if err != nil || strings.Trim(string(got), "[]") != c.want {
				t.Fatalf("got %s (%v)\nwant %s", got, err, c.want)
			}
		})
	}
}
