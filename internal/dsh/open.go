package dsh

import "troupe/internal/run"

// OpenOrStart opens a session. If mayBeUnsaved, as when an interruption came before its first message was read, one that DSH lacks is started.
func OpenOrStart(host Host, opening Opening, mayBeUnsaved bool) (Session, error) {
	session, err := host.Open(opening)
	if mayBeUnsaved && run.HasCode(err, run.ResumeNotFound) {
		opening.Resume = false
		return host.Open(opening)
	}
	return session, err
}
