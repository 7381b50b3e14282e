package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func (v value) command(into *string) (err error) {
	*into, err = v.text("one shell command, joining several with &&")
	if strings.ContainsRune(*into, 0) {
		return errors.New("has a NUL character; remove it")
	}
	return err
}

func (v value) glob() (string, error) {
	const want = "a path or a glob from the project's root, such as .env or config/*.local.yml"
	glob, err := v.text(want)
	if err == nil && (v.isBlank() || !filepath.IsLocal(glob)) {
		err = fmt.Errorf("%.200q is not inside the project; write %s", glob, want)
	}
	return glob, err
}

// moreGlobs adds to those of the other file.
func (v value) moreGlobs(into *[]string) error {
	var here []string
	err := v.list(&here, func(item value) (string, error) {
		glob, err := item.glob()
		if err == nil && !doublestar.ValidatePattern(glob) {
			err = fmt.Errorf("%.200q is no glob; close its brackets, or put a backslash before them", glob)
		}
		return glob, err
	})
	*into = append(*into, here...)
	return err
}

// landing is manual if either file says so.
func (v value) landing(manual *bool) error {
	var here bool
	err := v.either(&here, "manual", "auto")
	*manual = *manual || here
	return err
}
