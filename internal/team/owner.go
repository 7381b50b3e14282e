package team

import (
	"errors"
	"fmt"

	"troupe/internal/run"
	"troupe/internal/store"
)

// Owner says why the user's DSH may not open a stored session, or nothing. A second writer would corrupt it for good,
// and DSH keeps a session open until it exits, so it is refused also while troupe may yet go on in it.
// A worker that has ended in place is left to the user, whose own session it may have been.
func Owner(st *store.Store, session string) (string, error) {
	const why = ", and a second writer would corrupt it. You can read it here; "
	if lead, err := st.Lead(session); err == nil {
		return "this session is the Lead of `troupe team`" + why + "`troupe team --resume` in " + lead.Dir + " reaches it", nil
	} else if !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	r, err := st.NewestOfSession(session)
	if errors.Is(err, store.ErrNotFound) {
		return "", nil
	}
	if err != nil || !r.Unfinished() && r.Worktree == "" {
		return "", err
	}
	return fmt.Sprintf("this session is a troupe worker's%sits director or the troupe command reaches it as %s", why, run.ShortID(r.ID)), nil
}
