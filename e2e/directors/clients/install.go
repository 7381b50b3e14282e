// Package clients installs and starts the real programs that direct troupe in tests and benchmarks.
package clients

import (
	"embed"
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
)

// The lockfile leaves out all optional packages but the Linux x64 builds of Bun and of oh-my-pi's natives.
//
//go:embed package.json package-lock.json
var manifests embed.FS

func bunIn(dir string) string { return filepath.Join(dir, "node_modules/@oven/bun-linux-x64/bin/bun") }

// Dir is the directory whose node_modules has oh-my-pi, Bun and the TypeScript MCP SDK.
func Dir(t testing.TB) string {
	t.Helper()
	return rig.NPMInstall(t, "clients", manifests, bunIn(""))
}
