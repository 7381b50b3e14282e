package install

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"troupe/internal/run"
	"troupe/internal/tools"
)

// claudeMark is in every version of both files, and tells them from the user's.
const claudeMark = "Written by `troupe install claude`."

// longestIdle is how long a hook waits to wake the model.
const longestIdle = 14 * 24 * time.Hour

type object = map[string]any

// claudePlugin is the whole plugin in its manifest, so that Claude Code never sees half of one.
func claudePlugin(program string, allow bool) string {
	// With exec the hook is Claude Code's own child, as the server is.
	command := "exec '" + strings.ReplaceAll(program, "'", `'\''`) + "' mcp claude-hook"
	if allow {
		command += " --allow"
	}
	on := func(matcher string, waits bool) object {
		hook := object{"type": "command", "command": command}
		if waits {
			maps.Copy(hook, object{"asyncRewake": true, "timeout": longestIdle.Seconds(), "rewakeSummary": "troupe has news"})
		}
		return object{"matcher": matcher, "hooks": []object{hook}}
	}
	manifest, _ := json.MarshalIndent(object{ // strings and numbers always encode
		"name": "troupe", "description": "Hand work to DeepSeek Harness workers. " + claudeMark,
		"mcpServers": object{"troupe": object{
			"command": program, "args": []string{"mcp", "--client", "claude", "--max-wait", longestCall.String()},
			"alwaysLoad": true, "timeout": (longestCall + time.Minute).Milliseconds(),
		}},
		"hooks": map[string][]object{
			"PreToolUse":   {on(tools.ClaudePrefix+".*", false)},
			"SessionStart": {on("resume", true), on("compact", false)},
			"Stop":         {on("", true)},
			"StopFailure":  {on("", true)},
			"SubagentStop": {on("", false)},
			"SessionEnd":   {on("", false)},
		},
	}, "", "  ")
	return string(manifest) + "\n"
}

// claudeCommand is a skill beside the plugin, since one inside it would be /troupe:dvibe.
const claudeCommand = "---\n# " + claudeMark + "\nname: dvibe\ndescription: Direct cheap DSH workers, and edit nothing yourself\n" +
	"argument-hint: \"[what you want done | off]\"\ndisable-model-invocation: true\n---\n" + tools.DirectorCommand

func claudeFiles(dir string) (plugin, command string) {
	return filepath.Join(dir, "skills", "troupe", ".claude-plugin", "plugin.json"), filepath.Join(dir, "skills", "dvibe", "SKILL.md")
}

// InstallClaude adds a plugin and /dvibe to Claude Code's skills. It changes none of the user's settings.
func (c Client) InstallClaude(program string, allow bool) (string, error) {
	dir, err := clientDir("CLAUDE_CONFIG_DIR", ".claude")
	if err != nil {
		return "", err
	}
	if err := refuseOwnServer(dir); err != nil {
		return "", err
	}
	pluginPath, commandPath := claudeFiles(dir)
	plugin, err := ownFile(pluginPath, claudeMark, claudePlugin(program, allow))
	if err != nil {
		return "", err
	}
	command, err := ownFile(commandPath, claudeMark, claudeCommand)
	if err != nil {
		return "", err
	}
	for folder, ours := range map[string]change{filepath.Dir(filepath.Dir(pluginPath)): plugin, filepath.Dir(commandPath): command} {
		others, _ := os.ReadDir(folder)
		if ours.from == "" && slices.ContainsFunc(others, func(e os.DirEntry) bool { return e.Name() != ".claude-plugin" }) {
			return "", notOurs(folder)
		}
	}
	return c.apply([]change{plugin, command}, "already installed: "+pluginPath, "Start Claude Code afresh, and type /dvibe.\n"+askingNote(allow))
}

// refuseOwnServer keeps the model from having every tool twice, as two directors.
func refuseOwnServer(dir string) error {
	path := dir + ".json"
	if os.Getenv("CLAUDE_CONFIG_DIR") != "" {
		path = filepath.Join(dir, ".claude.json")
	}
	var state struct{ MCPServers map[string]json.RawMessage }
	content, _ := os.ReadFile(path) // it is Claude Code's to complain of
	if json.Unmarshal(content, &state) == nil && state.MCPServers["troupe"] != nil {
		return run.Errorf(run.InvalidRequest, "%s already has a server named troupe, with the same tools. "+
			"Remove it with `claude mcp remove --scope user troupe`; then install again", path)
	}
	return nil
}

// UninstallClaude removes both again.
func (c Client) UninstallClaude() (string, error) {
	dir, err := clientDir("CLAUDE_CONFIG_DIR", ".claude")
	if err != nil {
		return "", err
	}
	pluginPath, commandPath := claudeFiles(dir)
	plugin, pluginErr := ownFile(pluginPath, claudeMark, "")
	command, commandErr := ownFile(commandPath, claudeMark, "")
	// A file of the user's in the place of one is no reason to keep the other.
	if err := errors.Join(pluginErr, commandErr); err != nil && plugin.from+command.from == "" {
		return "", err
	}
	report, err := c.apply([]change{command, plugin}, "not installed: "+pluginPath, "")
	if err == nil && !c.DryRun && plugin.from+command.from != "" {
		for _, folder := range []string{filepath.Dir(pluginPath), filepath.Dir(filepath.Dir(pluginPath)), filepath.Dir(commandPath)} {
			if !isLink(folder) {
				_ = os.Remove(folder) // it stays if the user has put something in it
			}
		}
	}
	return report, err
}
