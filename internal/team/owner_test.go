package team

import (
	"path/filepath"
	"strings"
	"testing"

	"troupe/internal/store"
)

func TestAHostedLeadsSessionIsTroupesAndAnUnknownOneTheUsers(t *testing.T) {
	st, err := store.Open(filepath.Join(t.TempDir(), "troupe.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	if err := st.KeepLead(store.Lead{Session: "lead", State: "paused", Dir: "/project"}); err != nil {
		t.Fatal(err)
	}
	if why, err := Owner(st, "lead"); err != nil || !strings.Contains(why, "`troupe team --resume` in /project") {
		t.Errorf("a Lead's: %q, %v", why, err)
	}
	if why, err := Owner(st, "other"); err != nil || why != "" {
		t.Errorf("the user's: %q, %v", why, err)
	}
}
