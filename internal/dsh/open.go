package dsh

import (
	"context"
	"fmt"

	"troupe/internal/run"
)

// CheckSessionFree fails with run.ResumeBusy if another DSH process has a stored session open.
// Whatever else is wrong with the session is left for Open to report.
func CheckSessionFree(ctx context.Context, host Host, session string) error {
	if _, err := host.SessionDir(ctx, session); run.HasCode(err, run.ResumeBusy) {
		return err
	}
	return nil
}

// OpenOrStart opens a session. If mayBeUnsaved, as when an interruption came before its first message was read, one that DSH lacks is started.
func OpenOrStart(host Host, opening Opening, mayBeUnsaved bool) (Session, error) {
	session, err := host.Open(opening)
	if mayBeUnsaved && run.HasCode(err, run.ResumeNotFound) {
		opening.Resume = false
		return host.Open(opening)
	}
	return session, err
}

// SessionID is DSH's name for a worker's session, once the worker has gone on in so many fresh ones.
func SessionID(first string, fresh int) string {
	if fresh == 0 {
		return first
	}
	return fmt.Sprint(first, "-", fresh+1)
}

const asideMark = "-aside-"

// AsideID is DSH's name for a session that belongs with a worker's and is not one of them. It is empty if name is.
func AsideID(first, name string) string {
	if name == "" {
		return ""
	}
	return first + asideMark + name
}
