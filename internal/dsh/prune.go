package dsh

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"troupe/internal/home"
)

func privateHome(troupeHome home.Dir) string { return troupeHome.Join("dsh") }

// RemovePrivateSession removes a session, with the fresh ones that followed it and its reviewers', if troupe's own runtime has it. The sessions of a user's DSH are the user's.
// alone is set if no other session can have had its working directory, for which DSH keeps one of its own.
func RemovePrivateSession(troupeHome home.Dir, session string, alone bool) error {
	sessions := filepath.Join(privateHome(troupeHome), "sessions")
	groups, err := os.ReadDir(sessions)
	if errors.Is(err, fs.ErrNotExist) || filepath.Base(session) != session || !filepath.IsLocal(session) || session == "." {
		return nil
	}
	for _, group := range groups {
		dir := filepath.Join(sessions, group.Name(), session)
		if _, err := os.Lstat(dir); err != nil {
			continue
		}
		entries, err := os.ReadDir(filepath.Dir(dir))
		for _, entry := range entries {
			number, _ := strconv.Atoi(strings.TrimPrefix(entry.Name(), session+"-"))
			if entry.Name() == SessionID(session, max(number-1, 0)) || strings.HasPrefix(entry.Name(), session+asideMark) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(filepath.Dir(dir), entry.Name())))
			}
		}
		if err != nil || !alone {
			return err
		}
		return os.Remove(filepath.Dir(dir))
	}
	return err
}
