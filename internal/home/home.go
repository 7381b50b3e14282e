// Package home knows where troupe keeps its files, and which project a directory belongs to.
package home

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Dir is TROUPE_HOME, as an absolute path without symlinks.
type Dir string

// Find names TROUPE_HOME without creating it, so its symlinks stay.
func Find() (Dir, error) {
	path := os.Getenv("TROUPE_HOME")
	if path == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; set HOME or TROUPE_HOME", err)
		}
		path = filepath.Join(user, ".troupe")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Open finds TROUPE_HOME and creates it, for the user alone, if it is missing.
func Open() (Dir, error) {
	dir, err := Find()
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return "", fmt.Errorf("%w; set TROUPE_HOME to a directory that you can write", err)
	}
	path, err := Canonical(string(dir))
	return Dir(path), err
}

// Join is a path inside the home.
func (d Dir) Join(parts ...string) string {
	return filepath.Join(append([]string{string(d)}, parts...)...)
}

// Settings is the path of the user's settings file.
func (d Dir) Settings() string { return d.Join("config.yaml") }

// Private is a directory inside the home, created for the user alone.
func (d Dir) Private(parts ...string) (string, error) {
	path := d.Join(parts...)
	return path, os.MkdirAll(path, 0o700)
}

// Cache is troupe's directory in the user's cache. It holds the pinned runtime and the workers' build caches.
func Cache() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find the cache directory: %w; set HOME or XDG_CACHE_HOME", err)
	}
	dir = filepath.Join(dir, "troupe")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fmt.Errorf("%w; set XDG_CACHE_HOME to a directory that you can write", err)
	}
	return Canonical(dir)
}

// Project is the root of the git checkout that holds dir, or else dir itself.
func Project(dir string) string {
	for at := dir; ; at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			return at
		}
		if at == filepath.Dir(at) {
			return dir
		}
	}
}

// Canonical makes an existing path absolute and free of symlinks.
func Canonical(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return "", err
	}
	return spelledAsStored(path), nil
}

// Contains reports whether path is dir or lies below it. Both must be canonical.
func Contains(dir, path string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}
