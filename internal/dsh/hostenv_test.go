package dsh

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyWhatAHostMayReadSeparatesHosts(t *testing.T) {
	const npm = "/lib/node_modules/@deepseek-ai/dsh/lib/bin.js"
	for _, c := range []struct {
		variable, file, text string
		shared               bool
	}{
		{variable: "TASK", shared: true},
		{variable: "GOPROXY", shared: true},
		{variable: "TMPDIR", shared: true},
		{variable: "DEEPSEEK_API_KEY"},
		{variable: "DEEPSEEK_BASE_URL"},
		{variable: "HF_TOKEN"},
		{variable: "AWS_PROFILE"},
		{variable: "https_proxy"},
		{variable: "NO_PROXY"},
		{variable: "NODE_EXTRA_CA_CERTS"},
		{variable: "DSH_SYSTEM_PROMPT"},
		{variable: "PATH"},
		{"GATEWAY", settingsFile, "llm-pi-ai: {providers: {a: {apiKeyEnv: GATEWAY}}}\r\n", false},
		{"TASK", settingsFile, "llm-pi-ai: {providers: {a: {apiKeyEnv: GATEWAY}}}\r\n", true},
		{"GATEWAY", "profiles/web/" + PatchFile, "- {id: llm-deepseek, config: {apiKeyEnv: GATEWAY}}\n", false},
		{"TASK", PatchFile, "# insert rows here\n[]\n", true},
		{"TASK", PatchFile, "- insert: [{id: mine, name: mine}]\n", false},
		{"TASK", PatchFile, "- {id: llm-deepseek, config: {baseURL: !!js pick()}}\n", false},
		{"TASK", "profiles/headless/package.json", `{"dsh": {"profile": {"bundles": ["mine"]}}}`, false},
		{"TASK", "dsh", "#!/bin/sh\nexec '/bin/node' '" + npm + "' \"$@\"\n", true},
		{"TASK", "dsh", "#!/bin/python3\nimport sys\nfrom deepseek_harness_runtime import main\nsys.exit(main())\n", true},
		{"TASK", "dsh", "#!/bin/sh\n. ~/account\nexec " + npm + " \"$@\"\n", false},
		{"TASK", "dsh", "#!/bin/sh\nexec manager run " + npm + " \"$@\"\n", false},
		{"TASK", npm[1:], "#!/usr/bin/env node\n", true},
	} {
		launch := Launch{Command: []string{"pinned"}, Private: true, Home: t.TempDir()}
		if path := filepath.Join(launch.Home, c.file); c.file != "" {
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			} else if err := os.WriteFile(path, []byte(c.text), 0o600); err != nil {
				t.Fatal(err)
			}
			if c.file == "dsh" || c.file == npm[1:] {
				launch.Command, launch.Private = []string{path}, false
			}
		}
		other := launch
		launch.Env, other.Env = Env{c.variable: "one"}, Env{c.variable: "two"}
		if shared := launch.forHost().Key() == other.forHost().Key(); shared != c.shared {
			t.Errorf("%s, with %q in %q: shared is %t", c.variable, c.text, c.file, shared)
		}
		if launch.Key() == other.Key() {
			t.Errorf("%s: checks would not tell the two apart", c.variable)
		}
		if launch.forHost().Env[c.variable] == "" && launch.CommandVariables()[c.variable] != "one" {
			t.Errorf("%s reaches no command", c.variable)
		}
	}
}
