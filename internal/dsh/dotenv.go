package dsh

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/lazy"
)

// dotenvEntry reads a variable as Node does, which expands nothing but \n between double quotes.
var dotenvEntry = lazy.Regexp(`(?m)^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|` + "`([^`]*)`" + `|([^#\n]*))`)

// Environment is what a host would hold once booted: the client's variables, over those of the .env in DSH's home.
func (l Launch) Environment() Env {
	env := Env{}
	if l.Home != "" {
		file, _ := os.ReadFile(filepath.Join(l.Home, ".env")) // DSH too goes on without it
		text := strings.ReplaceAll(strings.TrimPrefix(string(file), "\ufeff"), "\r\n", "\n")
		for _, entry := range dotenvEntry().FindAllStringSubmatch(text, -1) {
			env[entry[1]] = strings.ReplaceAll(entry[2], `\n`, "\n") + entry[3] + entry[4] + strings.TrimSpace(entry[5])
		}
	}
	maps.Copy(env, l.Env)
	return env
}
