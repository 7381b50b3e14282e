package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/run"
	"troupe/shims"
)

const (
	dshMark       = "// Written by `troupe install dsh`."
	backupSuffix  = ".troupe-backup"
	formerPackage = "@oh-my-dsh/auto-team"
)

// DSH is auto-team in one profile of the user's DSH.
type DSH struct {
	Profile string
	DryRun  bool
}

// profile is a profile's files as they were found.
type profile struct {
	home, patchPath, loaderPath string
	text, loader                string
	patch                       patchText
	// plugin is what the file inserts as auto-team.
	plugin string
}

func (p profile) hasOurRow() bool { return filepath.Base(p.plugin) == loaderFile }

// Install adds the plugin for this troupe program, sees it mount, and says what it did.
func (d DSH) Install(ctx context.Context, program string) (string, error) {
	user, err := findDSH(d.Profile)
	if err != nil {
		return "", err
	}
	p, err := d.inspect()
	if err != nil {
		return "", err
	}
	if err := d.checkRivals(p); err != nil {
		return "", err
	}
	loader := loaderFor(shims.DSHLoader, program)
	installed := p.hasOurRow() && p.loader == loader
	switch {
	case d.DryRun && installed:
		return "already installed: " + p.patchPath, nil
	case d.DryRun:
		return fmt.Sprintf("would write %s\nwould add the plugin %s to %s", p.loaderPath, pluginID, p.patchPath), nil
	}
	// DSH makes a profile on its first use.
	rows, err := user.loadRows(ctx)
	if err != nil {
		return "", err
	}
	if installed {
		return "already installed: " + p.patchPath, user.proveMounts(ctx, rows)
	}
	if p, err = d.inspect(); err != nil {
		return "", err
	}
	if err = p.add(loader); err == nil {
		err = user.proveMounts(ctx, rows)
	}
	if err != nil {
		return "", run.Errorf(run.InvalidRequest, "%v; nothing was installed", errors.Join(err, p.restore()))
	}
	return fmt.Sprintf("installed %s in %s (the earlier file is %s)\nDSH has mounted it. Type a task as usual.",
		pluginID, p.patchPath, dsh.PatchFile+backupSuffix), nil
}

// add writes the loader first, since a row without its file keeps DSH from starting.
func (p profile) add(loader string) error {
	if err := writeWhole(p.loaderPath, loader, 0o644); err != nil || p.hasOurRow() {
		return err
	}
	text, err := p.patch.withRow()
	if err != nil {
		return fmt.Errorf("%s: %w; write it as a plain list, with one `- ` for each row", p.patchPath, err)
	}
	return p.replacePatch(text)
}

func (p profile) restore() error {
	if now, _ := os.ReadFile(p.patchPath); string(now) != p.text {
		if err := rewrite(p.patchPath, cmp.Or(p.text, "[]\n")); err != nil {
			return err
		}
	}
	if p.loader != "" {
		return writeWhole(p.loaderPath, p.loader, 0o644)
	}
	return ignoreMissing(os.Remove(p.loaderPath))
}

// replacePatch keeps the backup private, since the file may hold a key.
func (p profile) replacePatch(text string) error {
	if err := writeWhole(p.patchPath+backupSuffix, p.text, 0o600); err != nil {
		return err
	}
	return rewrite(p.patchPath, text)
}

// Uninstall removes the row and then the loader, and says what it did. It needs no DSH.
func (d DSH) Uninstall() (string, error) {
	p, err := d.inspect()
	switch {
	case err != nil:
		return "", err
	case !p.hasOurRow() && p.loader == "":
		return "not installed: " + p.patchPath, nil
	case d.DryRun:
		return fmt.Sprintf("would remove the plugin %s from %s\nwould remove %s", pluginID, p.patchPath, p.loaderPath), nil
	}
	if p.hasOurRow() {
		text, err := p.patch.withoutRow()
		if err != nil {
			return "", run.Errorf(run.InvalidRequest, "%s: %v; delete the row %s from it, and uninstall again", p.patchPath, err, pluginID)
		}
		if err := p.removeRow(text); err != nil {
			return "", run.Errorf(run.InvalidRequest, "%v; make that writable, and uninstall again", err)
		}
	}
	return fmt.Sprintf("removed %s from %s", pluginID, p.patchPath), ignoreMissing(os.Remove(p.loaderPath))
}

// removeRow leaves a backup only if the user has edited the file since the install.
func (p profile) removeRow(text string) error {
	backup, _ := os.ReadFile(p.patchPath + backupSuffix)
	before, _ := parsePatch(string(backup))
	if asInstalled, _ := before.withRow(); asInstalled != p.text {
		return p.replacePatch(text)
	}
	if err := rewrite(p.patchPath, text); err != nil {
		return err
	}
	return ignoreMissing(os.Remove(p.patchPath + backupSuffix))
}

func (d DSH) inspect() (p profile, err error) {
	if p.home, err = dshHome(); err != nil {
		return p, err
	}
	dir := filepath.Join(p.home, "profiles", d.Profile)
	p.patchPath, p.loaderPath = filepath.Join(dir, dsh.PatchFile), filepath.Join(dir, loaderFile)
	text, textErr := os.ReadFile(p.patchPath)
	loader, loaderErr := os.ReadFile(p.loaderPath)
	if err := cmp.Or(ignoreMissing(textErr), ignoreMissing(loaderErr)); err != nil {
		return p, run.Errorf(run.InvalidRequest, "%v; fix that and try again", err)
	}
	p.text, p.loader = string(text), string(loader)
	if loaderErr == nil && !strings.Contains(p.loader, dshMark) {
		return p, notOurs(p.loaderPath)
	}
	if p.patch, err = parsePatch(p.text); err != nil {
		return p, run.Errorf(run.InvalidRequest, "%s: %v; fix it and try again", p.patchPath, err)
	}
	_, _, p.plugin = p.patch.find()
	return p, nil
}

// checkRivals refuses a profile that has another auto-team: DSH does not start with one id twice.
func (d DSH) checkRivals(p profile) error {
	manifest, _ := os.ReadFile(filepath.Join(filepath.Dir(p.patchPath), "package.json")) // a new profile has none
	if strings.Contains(string(manifest), `"`+formerPackage+`"`) {
		return run.Errorf(run.InvalidRequest, "%s is installed, and has the same tool and id. Remove it with "+
			"`dsh plugin --profile %s remove %s`; then install again", formerPackage, d.Profile, formerPackage)
	}
	path, plugin := p.patchPath, p.plugin
	if plugin == "" || p.hasOurRow() {
		path = filepath.Join(p.home, dsh.PatchFile)
		text, _ := os.ReadFile(path)
		shared, _ := parsePatch(string(text)) // DSH says what is wrong with it
		_, _, plugin = shared.find()
	}
	if plugin != "" {
		return run.Errorf(run.InvalidRequest, "%s already inserts %s as %s. Delete that row; then install again", path, plugin, pluginID)
	}
	return nil
}
