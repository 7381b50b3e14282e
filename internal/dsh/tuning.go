package dsh

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"troupe/internal/home"
	"troupe/internal/lazy"
)

// idleRows do nothing for any session of troupe's on DeepSeek with a key from the environment, and leanIdleRows nothing
// for a lean worker.
var (
	idleRows = slices.Concat(credentialRows, []string{
		providersRow, "llm-deepseek-account", "typert", "typert-loader", "typert-gateway", "remote-access", "session-title",
		"plugin-manager", "config-editor", "settings", "otel", "ptc-runtime", "workflow-ptc",
	})
	leanIdleRows = []string{
		"attachment-local", "image-offload", "session-query-sqlite", "user-questions", "skill", "skill-filesystem", "mcp-resources",
		"commands", "command-feedback", "command-goal", "command-compact", "goal",
		"subagent", "subagent-spawn-in-process", "subagent-fork-in-process",
		"web", "web-search-deepseek", "web-deepseek-api", "web-fetch-http",
		"storage", "storage-json", "storage-domain", "session-projection-cache",
	}
)

// emptyPatch matches what DSH writes. Every spawn looks, and parsing the YAML would take longer.
var emptyPatch = lazy.Regexp(`^(\s|#.*\n|\[\])*$`)

// bare reports whether a host can do without idleRows. Only in the pinned DSH, with nothing of the user's
// in it, is it certain that no provider or plugin needs one.
func (l Launch) bare() bool {
	if !l.Private || l.Env[PatchVariable] != "" {
		return false
	}
	for _, name := range []string{settingsFile, ".credentials.yaml"} {
		if _, err := os.Stat(filepath.Join(l.Home, name)); err == nil {
			return false
		}
	}
	patches, _ := fs.Glob(os.DirFS(l.Home), "profiles/*/"+PatchFile) // the pattern is sound
	for _, name := range append(patches, PatchFile) {
		if text, _ := os.ReadFile(filepath.Join(l.Home, name)); !emptyPatch().Match(text) {
			return false
		}
	}
	return !hasPlugins(filepath.Join(l.Home, "profiles", "headless", "package.json"))
}

func hasPlugins(manifest string) bool {
	text, err := os.ReadFile(manifest)
	if err != nil {
		return false // DSH has yet to write it
	}
	var profile struct {
		DSH struct{ Profile struct{ Bundles []string } }
	}
	return json.Unmarshal(text, &profile) != nil ||
		!slices.Equal(profile.DSH.Profile.Bundles, []string{"@deepseek-ai/dsh-base", "@deepseek-ai/dsh-headless"})
}

// nodeTuning is the variables that make a host smaller and quicker to boot. The user's own heap settings win.
func nodeTuning(troupeHome home.Dir, hostDir string, user Env) Env {
	return Env{
		"NODE_OPTIONS":     strings.TrimSpace("--max-semi-space-size=8 " + user["NODE_OPTIONS"]),
		"MALLOC_ARENA_MAX": cmp.Or(user["MALLOC_ARENA_MAX"], "1"),
		// Each write to a session's log takes over a megabyte to compress. Mapped, that goes back to the system.
		"MALLOC_MMAP_THRESHOLD_": cmp.Or(user["MALLOC_MMAP_THRESHOLD_"], "1048576"),
		// Node runs what it finds there, so it must be where no worker can write.
		"NODE_COMPILE_CACHE": troupeHome.Join("shims", "compiled"),
		// So must the native addons, which DSH's wheel unpacks before it loads them. It writes them in place,
		// so hosts that shared them could load one half written.
		"PKG_NATIVE_CACHE_PATH": filepath.Join(hostDir, "native"),
	}
}

// greeting is what the plugin is told first.
type greeting struct {
	// Restore takes nodeTuning back out of the environment that commands inherit. Nil unsets.
	Restore map[string]*string `json:"restore"`
	// Eager lets a session's first request go while its message is still being saved. A Lead confirms
	// outcomes by saving, so it must wait.
	Eager bool `json:"eager"`
	// V8 are flags that NODE_OPTIONS does not take.
	V8 string `json:"v8"`
}

func newGreeting(troupeHome home.Dir, launch Launch) greeting {
	// Left to itself, V8 lets the heap grow to four times what is live before it collects.
	g := greeting{Restore: map[string]*string{}, Eager: !launch.Lead, V8: "--heap-growing-percent=50"}
	for name := range nodeTuning(troupeHome, "", launch.Env) {
		g.Restore[name] = nil
		if value, set := launch.Env[name]; set {
			g.Restore[name] = &value
		}
	}
	if launch.Env[useProxyVariable] == "" { // Node reads the others at each request, so they stay
		g.Restore[useProxyVariable] = nil
	}
	return g
}
