package secrets

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"troupe/internal/lazy"
)

// Limits on the search of a tree, which is repeated after each tool call.
const (
	maxDepth    = 4
	maxDirs     = 500
	maxFileSize = 256 << 10
	maxNamed    = 200
	// maxInDir limits the files of a directory that is watched whole.
	maxInDir = 50
)

var (
	envName = lazy.Regexp(`(?i)^\.env([._-].*)?$|\.env$|^\.dev\.vars$`)
	// notEnv matches the templates that are meant to be committed, and source or documents with such a name.
	notEnv = lazy.Regexp(`(?i)(^|[._-])(example|sample|template|tmpl|tpl|dist|defaults?|schema)([._-]|$)|\.([cm]?[jt]s|py|rb|go|md)$`)
	// toolSettings are a project's files that may have a token.
	toolSettings = []string{".envrc", ".npmrc", ".yarnrc.yml", ".pypirc", ".netrc"}
	// localSettings are the ends of the paths at which frameworks and agents keep a project's secrets.
	localSettings = []string{
		"/master.key", "/credentials/production.key", "/credentials/staging.key", "/credentials/development.key", "/database.yml",
		".tfvars", ".tfvars.json", ".tfstate", ".tfstate.backup", "/secrets.toml", "/secrets.yml", "/secrets.yaml", "/secrets.json",
		"/.mcp.json", "/mcp.json", "/settings.local.json", "/local.settings.json", "/opencode.json", "/.git/config",
	}
	// generated are parts of the names of long files that lie among a shell's settings.
	generated   = []string{"zcompdump", "p10k", "history"}
	skippedDirs = []string{".git", "node_modules", "vendor", "target", ".venv", "venv", "__pycache__", "testdata", "fixtures", "__fixtures__"}
	changesDir  = lazy.Regexp(`\bcd\s+["']?([^\s"';&|]+)`)
)

// IsEnvFile reports whether a file's name is that of a .env with real values.
func IsEnvFile(name string) bool {
	lower := strings.ToLower(name)
	return (strings.Contains(lower, ".env") || lower == ".dev.vars") && envName().MatchString(name) && !notEnv().MatchString(name)
}

func mayHoldSecrets(path string) bool {
	name, rooted := filepath.Base(path), "/"+path
	return IsEnvFile(name) || slices.Contains(toolSettings, name) ||
		slices.ContainsFunc(localSettings, func(end string) bool { return strings.HasSuffix(rooted, end) })
}

// mayNameSecrets spares most texts a search for paths.
func mayNameSecrets(text string) bool {
	return strings.Contains(text, ".env") || strings.Contains(text, ".dev.vars") || containsAny(text, toolSettings) ||
		slices.ContainsFunc(localSettings, func(end string) bool { return strings.Contains(text, strings.TrimPrefix(end, "/")) })
}

// stamp tells whether a file or a directory has changed since it was read.
type stamp struct {
	modified time.Time
	size     int64
}

// renew reports a change. Times are coarse, so what has only just changed counts as changed the next time too.
func (s *stamp) renew(info fs.FileInfo) bool {
	if s.modified.Equal(info.ModTime()) && s.size == info.Size() {
		return false
	}
	if *s = (stamp{info.ModTime(), info.Size()}); time.Since(s.modified).Abs() < 2*time.Second {
		*s = stamp{}
	}
	return true
}

type file struct {
	stamp
	hasSecret bool
}

type tree struct {
	root string
	// also picks further files, by their paths from the root.
	also func(path string) bool
	dirs map[string]*directory
}

type directory struct {
	stamp
	subdirs []string
}

// WatchFiles adds the secrets in these files, or in those at the top of a directory, now and at each Refresh. They need not exist.
func (s *Set) WatchFiles(paths ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range paths {
		s.watch(path)
	}
}

// WatchTree adds a project's .env files and local settings, and the files that also picks: its top directory's now, and the others at Refresh.
func (s *Set) WatchTree(root string, also func(path string) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.ContainsFunc(s.trees, func(t *tree) bool { return t.root == root }) {
		t := &tree{root: root, also: also, dirs: map[string]*directory{}}
		s.trees = append(s.trees, t)
		s.list(t, ".")
	}
}

// WatchNamed adds the .env files and local settings that a command or its output names, wherever they are. Relative paths start in dir.
func (s *Set) WatchNamed(text, dir, userHome string) {
	if !mayNameSecrets(text) {
		return
	}
	absolute := func(base, path string) string {
		for _, home := range []string{"~", "$HOME", "${HOME}"} {
			if rest, ok := strings.CutPrefix(path, home+"/"); ok {
				return filepath.Join(userHome, rest)
			}
		}
		if filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(base, path)
	}
	bases := []string{dir}
	for _, m := range changesDir().FindAllStringSubmatch(text, 4) {
		bases = append(bases, absolute(bases[len(bases)-1], m[1]))
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`:;,=<>|&()", r) })
	words = slices.Compact(slices.DeleteFunc(words, func(word string) bool {
		return !mayHoldSecrets(strings.TrimSuffix(word, "*"))
	}))
	for _, word := range words[:min(len(words), maxNamed)] {
		for _, base := range bases {
			paths, _ := filepath.Glob(absolute(base, word)) // a bad pattern names no file
			s.WatchFiles(slices.DeleteFunc(paths, func(path string) bool { return !mayHoldSecrets(path) })...)
		}
	}
}

// Refresh reads what is new or has changed in the watched files and trees.
func (s *Set) Refresh() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path, f := range s.files {
		s.read(path, f)
	}
	for _, t := range s.trees {
		queue := []string{"."}
		for i := 0; i < min(len(queue), maxDirs); i++ {
			queue = append(queue, s.list(t, queue[i])...)
		}
	}
}

// list watches the files of one directory, and returns those below it that are to be searched.
func (s *Set) list(t *tree, dir string) []string {
	info, err := os.Stat(filepath.Join(t.root, dir))
	if err != nil || !info.IsDir() {
		return nil
	}
	d := t.dirs[dir]
	if d == nil {
		d = &directory{}
		t.dirs[dir] = d
	}
	if !d.renew(info) {
		return d.subdirs
	}
	d.subdirs = nil
	entries, _ := os.ReadDir(filepath.Join(t.root, dir)) // what we cannot read, a worker cannot either
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case entry.IsDir():
			if strings.Count(path, "/") < maxDepth && !slices.Contains(skippedDirs, entry.Name()) {
				d.subdirs = append(d.subdirs, path)
			}
		case mayHoldSecrets(path) || t.also != nil && t.also(path):
			s.watch(filepath.Join(t.root, path))
		}
	}
	return d.subdirs
}

func (s *Set) watch(path string) {
	if s.files[path] == nil {
		s.files[path] = &file{}
		s.read(path, s.files[path])
	}
}

func (s *Set) read(path string, f *file) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() || !f.renew(info) {
		return
	} else if info.IsDir() {
		s.watchTop(path)
		return
	}
	content := ReadTarget(path, maxFileSize)
	if bytes.IndexByte(content, 0) >= 0 {
		return
	}
	text := string(content)
	secrets := inFile(path, text)
	f.hasSecret = len(secrets) > 0 || slices.ContainsFunc(s.keys, func(key string) bool { return strings.Contains(text, key) })
	s.add(secrets...)
}

func (s *Set) watchTop(dir string) {
	entries, _ := os.ReadDir(dir) // what we cannot read, a worker cannot either
	for _, entry := range entries[:min(len(entries), maxInDir)] {
		path := filepath.Join(dir, entry.Name())
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !containsAny(entry.Name(), generated) {
			s.watch(path)
		}
	}
}

// ReadStart is up to limit bytes of a file, or none if it cannot be read. It follows no link, and waits for no pipe.
func ReadStart(path string, limit int64) []byte { return readStart(path, limit, syscall.O_NOFOLLOW) }

// ReadTarget is ReadStart for the file that path leads to.
func ReadTarget(path string, limit int64) []byte { return readStart(path, limit, 0) }

func readStart(path string, limit int64, flags int) []byte {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
	if err != nil {
		return nil
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(f, limit)) // a part is better than nothing
	return content
}
