package install

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/run"
)

// CodexRule lets `troupe wait` out of Codex's sandbox, which forbids the daemon's socket.
const CodexRule = `prefix_rule(pattern = ["troupe", "wait"], decision = "allow")`

const (
	codexMark   = "# Written by `troupe install codex`."
	approvalKey = "default_tools_approval_mode"
)

var codexTable = []string{"mcp_servers", "troupe"}

// codexSettings are the lines of troupe's server. Its tools are direct ones: inside a script, a long wait would cost
// a request every few seconds, and the model would get only the first line of the instructions.
func codexSettings(program string, allow bool) []string {
	quoted, _ := json.Marshal(program) // a string always encodes, and as TOML would
	lines := []string{
		"command = " + string(quoted),
		fmt.Sprintf(`args = ["mcp", "--client", "codex", "--max-wait", %q]`, longestCall),
		fmt.Sprintf("tool_timeout_sec = %.0f", (longestCall + time.Minute).Seconds()),
		`omit_tools_from = ["deferred", "code_mode"]`,
	}
	if allow {
		lines = append(lines, approvalKey+` = "approve"`)
	}
	return lines
}

// InstallCodex adds troupe's server to config.toml, and a file with CodexRule.
func (c Client) InstallCodex(program string, allow bool) (string, error) {
	config, rule, err := codexChanges(codexSettings(program, allow))
	if err != nil {
		return "", err
	}
	return c.apply([]change{rule, config}, "already installed: "+config.path, "Start Codex afresh, and ask it to direct DSH workers.\n"+askingNote(allow))
}

// UninstallCodex removes both again.
func (c Client) UninstallCodex() (string, error) {
	config, rule, err := codexChanges(nil)
	if err != nil {
		return "", err
	}
	return c.apply([]change{config, rule}, "not installed: "+config.path, "")
}

// codexChanges gives the server these settings, or without any removes it.
func codexChanges(settings []string) (config, rule change, _ error) {
	dir, err := clientDir("CODEX_HOME", ".codex")
	if err != nil {
		return config, rule, err
	}
	rules := ""
	if settings != nil {
		rules = codexMark + "\n" + CodexRule + "\n"
	}
	if rule, err = ownFile(filepath.Join(dir, "rules", "troupe.rules"), codexMark, rules); err != nil && settings != nil {
		return config, rule, err
	}
	config.path = filepath.Join(dir, "config.toml")
	content, err := os.ReadFile(config.path)
	if err != nil && (ignoreMissing(err) != nil || isLink(config.path)) {
		return config, rule, run.Errorf(run.InvalidRequest, "%v; fix that, and try again", err)
	}
	config.from = string(content)
	if config.to, err = editCodexConfig(config.from, settings); err != nil {
		return config, rule, run.Errorf(run.InvalidRequest, "%s was left alone: %v", config.path, err)
	}
	return config, rule, nil
}

func editCodexConfig(text string, settings []string) (string, error) {
	doc, err := parseTOML(text)
	if err != nil {
		return "", fmt.Errorf("%w; correct that, and try again", err)
	}
	// Codex rewrites this table without its comments, so the arguments are what shows that it is troupe's.
	server := doc.table(codexTable)
	args, _ := server["args"].([]any)
	if server != nil && !slices.Contains(args, any("--client")) {
		return "", errors.New("its server named troupe is not this installer's; remove it with `codex mcp remove troupe`, and try again")
	}
	if settings == nil {
		return doc.withoutTable(codexTable)
	}
	keys := []string{}
	for _, line := range settings {
		keys = append(keys, strings.Fields(line)[0])
	}
	if server[approvalKey] == "approve" {
		keys = append(keys, approvalKey)
	}
	return doc.withSettings(codexTable, keys, settings)
}
