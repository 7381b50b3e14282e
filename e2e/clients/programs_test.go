package clients

import (
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
)

// Each lockfile has only the program's Linux x64 build.
//
//go:embed pinned
var pinned embed.FS

func program(t testing.TB, name, path string) string {
	t.Helper()
	manifests, err := fs.Sub(pinned, "pinned/"+name)
	rig.Must(t, err)
	return filepath.Join(rig.NPMInstall(t, name, manifests, path), path)
}

// offline is a shell in a home of its own. Beside each program's own switches, a proxy refuses whatever would leave loopback.
func offline(t *testing.T) *rig.Rig {
	r := rig.Own(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Host != "raw.githubusercontent.com:443" { // no setting keeps Codex's terminal from asking for its announcements
			t.Errorf("a program tried to reach %s", request.Host)
		}
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	return r.With("HTTPS_PROXY", proxy.URL, "HTTP_PROXY", proxy.URL, "NO_PROXY", "127.0.0.1,localhost",
		"AWS_EC2_METADATA_DISABLED", "true", "TERM", "xterm-256color")
}

// withClaude is a shell in which Claude Code has been through its first-run screens.
func withClaude(t *testing.T) *rig.Rig {
	r := offline(t)
	r.Write(r.Home+"/.claude.json", fmt.Sprintf(`{"hasCompletedOnboarding": true, "theme": "dark",
		"customApiKeyResponses": {"approved": ["dummy"], "rejected": []}, "projects": {%q: {"hasTrustDialogAccepted": true}}}`, r.Dir))
	rig.Must(t, os.Mkdir(r.Home+"/tmp", 0o700))
	return r.With("ANTHROPIC_BASE_URL", r.ModelURL(), "ANTHROPIC_API_KEY", "dummy", "CLAUDE_CODE_TMPDIR", r.Home+"/tmp", "XDG_RUNTIME_DIR", r.Home+"/tmp",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1", "DISABLE_TELEMETRY", "1", "DISABLE_ERROR_REPORTING", "1", "DISABLE_AUTOUPDATER", "1",
		"ENABLE_CLAUDEAI_MCP_SERVERS", "false", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1")
}

func claude(r *rig.Rig, args ...string) *exec.Cmd {
	r.T.Helper()
	// The default mode asks the real service about each call.
	return r.Command(program(r.T, "claude", "node_modules/@anthropic-ai/claude-code-linux-x64/claude"),
		append([]string{"--permission-mode", "default"}, args...)...)
}

const codexConfig = `model_provider = "scripted"
check_for_update_on_startup = false
web_search = "disabled"
disable_paste_burst = true
model_providers.scripted = {name = "scripted", base_url = "%s/v1", wire_api = "responses", env_key = "SCRIPTED_API_KEY"}
analytics.enabled = false
feedback.enabled = false
otel = {exporter = "none", metrics_exporter = "none", trace_exporter = "none"}
features = {plugins = false, apps = false, daemon_updates = false, in_app_updates = false, remote_plugin = false, api_key_model_discovery = false}

[projects.%q]
trust_level = "trusted"
`

// withCodex is a shell in which Codex trusts the project.
func withCodex(t *testing.T) *rig.Rig {
	r := offline(t)
	r.Write(r.Home+"/.codex/config.toml", fmt.Sprintf(codexConfig, r.ModelURL(), r.Dir))
	r.Write(r.Home+"/.codex/app-server-daemon/settings.json", `{"updater": {"autoUpdateEnabled": false}}`)
	return r.With("SCRIPTED_API_KEY", "dummy")
}

func codex(r *rig.Rig, args ...string) *exec.Cmd {
	r.T.Helper()
	return r.Command(program(r.T, "codex", "node_modules/@openai/codex-linux-x64/vendor/x86_64-unknown-linux-musl/bin/codex"), args...)
}
