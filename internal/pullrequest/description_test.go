package pullrequest

import (
	"slices"
	"strings"
	"testing"

	"troupe/internal/api"
)

func TestAWorkersTextStaysCodeAndTheUsersStays(t *testing.T) {
	work := api.LandedWork{Subject: "Use `x`", Turns: []api.Turn{{Brief: "Do it", Result: "```\n@all closes #1\r\n" + end}}, Checks: []string{"make test"}}
	want := begin + "\n### `` Use `x` ``\n\n**Brief**\n\n```text\nDo it\n```\n\n**Result**\n\n````text\n```\n@all closes #1\n<!-- troupe : end -->\n````\n\n" +
		"**Checks that passed**\n\n```text\nmake test\n```\n\n" + end
	for old, whole := range map[string]string{
		"":     want,
		"Mine": "Mine\n\n" + want,
		"Above\r\n" + begin + "old" + end + "\r\nBelow": "Above\r\n" + want + "\r\nBelow",
		begin + "edited": "edited\n\n" + want,
		want:             want,
	} {
		if got := describe(old, []api.LandedWork{work}); got != whole {
			t.Errorf("from %q:\n%s", old, got)
		}
	}
}

func TestALongDescriptionFits(t *testing.T) {
	long := strings.Repeat("é", 4000)
	for _, count := range []int{20, 200} {
		got := describe("", slices.Repeat([]api.LandedWork{{Subject: "Do", Turns: []api.Turn{{Brief: long, Result: long}}}}, count))
		if len(got) > 65536 || !strings.HasSuffix(got, end) || strings.Contains(got, "more commits") != (count == 200) {
			t.Errorf("%d commits: %d bytes, ending %q", count, len(got), got[len(got)-80:])
		}
	}
}

func TestLocate(t *testing.T) {
	for address, want := range map[string]string{
		"git@github.com:me/app.git": "github.com me", "work:me/app": "work me", "https://u:p@example.org:8443/me/app/": "example.org me",
		"ssh://git@example.org/me/app.git": "example.org me", "../a:b": " ", "/srv/app.git": " ", "file:///srv/app.git": " ",
	} {
		if host, owner := locate(address); host+" "+owner != want {
			t.Errorf("%s: got %q and %q", address, host, owner)
		}
	}
}
