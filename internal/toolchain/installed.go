package toolchain

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// selfContained are the packages whose install scripts only find or build their own binary. Another's may read the project, as Prisma's does.
var selfContained = []string{"esbuild", "fsevents", "@swc/core", "@parcel/watcher", "@tailwindcss/oxide", "unrs-resolver", "sharp", "core-js", "core-js-pure"}

// Wrote reports whether a path, from the project's root, is among the install's outputs.
func (i Install) Wrote(name string) bool {
	return slices.ContainsFunc(i.Outputs, func(output string) bool { return name == output || strings.HasPrefix(name, output+"/") })
}

// Reusable reports whether what the install has just written in dir would be right for other sources: in that directory, or with moved in any.
func (i Install) Reusable(dir string, moved bool) bool {
	for _, output := range i.Outputs {
		output = filepath.Join(dir, output)
		if _, err := os.Lstat(output); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		err := filepath.WalkDir(output, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || entry.IsDir():
				return err
			case file == output,
				entry.Type() == fs.ModeSymlink && !i.linkHolds(dir, file),
				entry.Name() == "package.json" && hasUnknownScript(file),
				moved && entry.Type().IsRegular() && names(file, filepath.Base(dir)):
				return fs.ErrInvalid
			}
			return nil
		})
		if err != nil {
			return false
		}
	}
	return true
}

// linkHolds is true of a link within the outputs, to a workspace's directory, or to the Python of a virtualenv.
func (i Install) linkHolds(dir, link string) bool {
	target, err := os.Readlink(link)
	if err != nil {
		return false
	} else if filepath.IsAbs(target) {
		return filepath.Dir(link) == filepath.Join(dir, venv, "bin") && !strings.HasPrefix(target, dir+"/")
	}
	name, err := filepath.Rel(dir, filepath.Join(filepath.Dir(link), target))
	return err == nil && (i.Wrote(name) || slices.Contains(i.Inputs, filepath.Join(name, "package.json")))
}

// hasUnknownScript is true of the manifest of an installed package that runs a script of unknown effect.
func hasUnknownScript(file string) bool {
	pkg := filepath.Dir(file)
	parent := filepath.Dir(pkg)
	if strings.HasPrefix(filepath.Base(parent), "@") {
		parent = filepath.Dir(parent)
	}
	if filepath.Base(parent) != nodeModules {
		return false
	}
	var m struct {
		Name    string
		Scripts any
	}
	content, err := readRegular(file)
	if err != nil || json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &m) != nil {
		return true
	}
	scripts, _ := m.Scripts.(map[string]any) // some old packages have an empty list
	return runsOnInstall(pkg, scripts) && !slices.Contains(selfContained, m.Name)
}

// names reports whether a file has a text, or may have.
func names(file, text string) bool {
	const largest = 256 << 20
	if info, err := os.Stat(file); err != nil || info.Size() > largest {
		return true
	}
	content, err := os.ReadFile(file)
	return err != nil || bytes.Contains(content, []byte(text))
}
