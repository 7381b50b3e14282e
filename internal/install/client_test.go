package install

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func scratchHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("CODEX_HOME", "")
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	return home
}

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := writeWhole(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
}

// files is every file under dir with its content, as one text.
func files(dir string) string {
	var all strings.Builder
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if content, err := os.ReadFile(path); err == nil {
			all.WriteString(entry.Name() + ":" + string(content) + "\x00")
		}
		return nil
	})
	return all.String()
}

// says checks a report, or an error's message.
func says(t *testing.T, want string) func(string, error) {
	return func(report string, err error) {
		t.Helper()
		if err != nil {
			report = "error: " + err.Error()
		}
		if !strings.Contains(report, want) {
			t.Fatalf("got %q, want %q", report, want)
		}
	}
}

func TestCodexsSettingsComeBackByteForByte(t *testing.T) {
	const tricky = "# mine\nnotes = \"\"\"\n[mcp_servers.troupe]\n\"\"\"\nlist = [\n  [1],\n]\n\n[mcp_servers.other] # kept\ncommand = 'x'\n"
	for _, before := range []string{tricky, strings.ReplaceAll(tricky, "\n", "\r\n"), byteOrderMark + tricky, tricky + "\n\n", "# only a comment\n"} {
		home := scratchHome(t)
		path := filepath.Join(home, ".codex/config.toml")
		put(t, path, before)
		all := files(home)
		says(t, "would write "+path)(Client{DryRun: true}.InstallCodex("/bin/troupe", true))
		says(t, "not installed")(Client{}.UninstallCodex())
		const program = `/a "b"\<c>/troupe`
		says(t, "wrote "+path)(Client{}.InstallCodex(program, true))
		says(t, "already installed")(Client{}.InstallCodex(program, true))
		content, _ := os.ReadFile(path)
		doc, err := parseTOML(string(content))
		if server := doc.table(codexTable); err != nil || server["command"] != program || server[approvalKey] != "approve" {
			t.Fatalf("%v in %q", err, content)
		}
		if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
			t.Errorf("the mode became %v", info.Mode())
		}
		says(t, "would remove")(Client{DryRun: true}.UninstallCodex())
		says(t, "removed")(Client{}.UninstallCodex())
		if files(home) != all {
			t.Errorf("got %q, want %q", files(home), all)
		}
	}
}

func TestInstallingAgainKeepsWhatTheUserAddedToCodexsTable(t *testing.T) {
	const added = "startup_timeout_sec = 30\n\n[mcp_servers.troupe.env]\nA = 'b'\n\n# about the next\n[next]\nx = 1\n"
	text, _ := editCodexConfig("a = 1", codexSettings("/old", true))
	text, err := editCodexConfig(text+added, codexSettings("/new", false))
	if err != nil || !strings.HasSuffix(text, added) || strings.Contains(text, "/old") || strings.Contains(text, approvalKey) {
		t.Fatalf("%v: %s", err, text)
	}
	if text, err = editCodexConfig(text, nil); err != nil || text != "a = 1\n\n# about the next\n[next]\nx = 1\n" {
		t.Fatalf("%v: %q", err, text)
	}
}

func TestFilesThatAreNotTroupesAreLeftAlone(t *testing.T) {
	for _, c := range []struct{ path, content, want string }{
		{".codex/config.toml", "a = 1\nb = \n", "line 2"},
		{".codex/config.toml", "[mcp_servers.troupe]\ncommand = 'troupe'\nargs = ['mcp']\n", "codex mcp remove troupe"},
		{".codex/config.toml", "mcp_servers = {other = {command = 'x'}}\n", "written inline"},
		{".codex/config.toml", "mcp_servers.troupe.args = ['--client']\n", "written inline"},
		{".codex/rules/troupe.rules", "mine", "is not troupe's"},
		{".claude/skills/troupe/SKILL.md", "mine", "is not troupe's"},
		{".claude/skills/troupe/.claude-plugin/plugin.json", "{}", "is not troupe's"},
		{".claude/skills/dvibe/SKILL.md", "mine", "is not troupe's"},
		{".claude.json", `{"mcpServers": {"troupe": {}}}`, "claude mcp remove"},
	} {
		home := scratchHome(t)
		put(t, filepath.Join(home, c.path), c.content)
		before := files(home)
		install, uninstall := Client{}.InstallClaude, Client{}.UninstallClaude
		if strings.HasPrefix(c.path, ".codex") {
			install, uninstall = Client{}.InstallCodex, Client{}.UninstallCodex
		}
		says(t, c.want)(install("/bin/troupe", false))
		if _, _ = uninstall(); files(home) != before {
			t.Errorf("%s: the files became %q", c.path, files(home))
		}
	}
}

func TestALinkToCodexsSettingsStaysOne(t *testing.T) {
	home := scratchHome(t)
	t.Setenv("CODEX_HOME", home)
	put(t, home+"/dotfiles/codex.toml", "")
	if err := os.Symlink("dotfiles/codex.toml", home+"/config.toml"); err != nil {
		t.Fatal(err)
	}
	says(t, "wrote")(Client{}.InstallCodex("/bin/troupe", false))
	says(t, "[mcp_servers.troupe]")(files(home+"/dotfiles"), nil)
	says(t, "wrote")(Client{}.UninstallCodex())
	if !isLink(home+"/config.toml") || strings.Contains(files(home), "troupe") {
		t.Errorf("the files became %q", files(home))
	}
}

func TestClaudeCodesPluginComesAndGoes(t *testing.T) {
	dir := filepath.Join(scratchHome(t), "elsewhere")
	t.Setenv("CLAUDE_CONFIG_DIR", dir)
	says(t, "would write "+dir)(Client{DryRun: true}.InstallClaude("/it's $here/troupe", false))
	says(t, "not installed")(Client{}.UninstallClaude())
	says(t, "--allow")(Client{}.InstallClaude("/it's $here/troupe", false))
	says(t, "already installed")(Client{}.InstallClaude("/it's $here/troupe", false))
	says(t, "wrote")(Client{}.InstallClaude("/it's $here/troupe", true))
	command, _ := json.Marshal(`exec '/it'\''s $here/troupe' mcp claude-hook --allow`)
	says(t, string(command))(files(dir), nil)
	put(t, dir+"/skills/dvibe/notes", "mine")
	says(t, "removed")(Client{}.UninstallClaude())
	if left, _ := os.ReadDir(dir + "/skills"); len(left) != 1 || files(dir) != "notes:mine\x00" {
		t.Errorf("left %v: %q", left, files(dir))
	}
}
