package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// goSettings answers as `go env` would, without the cost of starting it.
type goSettings struct{ user, file environ }

func readGoSettings(user environ) goSettings {
	s := goSettings{user: user}
	if path := cmp.Or(user["GOENV"], user.systemConfig("go/env")); filepath.IsAbs(path) {
		s.file = readGoEnvFile(path)
	}
	return s
}

func readGoEnvFile(path string) environ {
	data, _ := os.ReadFile(path) // go too treats an unreadable file as empty
	return parseEnviron(strings.Split(string(data), "\n"))
}

func (s goSettings) get(name string) string {
	return strings.TrimSpace(cmp.Or(s.user[name], s.file[name]))
}

func (s goSettings) modCache() string {
	firstPath, _, _ := strings.Cut(s.get("GOPATH"), string(filepath.ListSeparator))
	return cmp.Or(s.get("GOMODCACHE"), filepath.Join(cmp.Or(firstPath, s.user.home("go")), "pkg", "mod"))
}

// proxy is empty when the user has set none and the installation's default cannot be found.
func (s goSettings) proxy() string {
	if proxy := s.get("GOPROXY"); proxy != "" {
		return proxy
	}
	if root := s.root(); root != "" {
		return strings.TrimSpace(readGoEnvFile(filepath.Join(root, "go.env"))["GOPROXY"])
	}
	return ""
}

func (s goSettings) root() string {
	if root := s.get("GOROOT"); root != "" {
		return root
	}
	for _, dir := range filepath.SplitList(s.user["PATH"]) {
		if program := filepath.Join(dir, "go"); filepath.IsAbs(program) && exists(program) {
			if resolved, err := filepath.EvalSymlinks(program); err == nil {
				return filepath.Dir(filepath.Dir(resolved))
			}
		}
	}
	return ""
}
