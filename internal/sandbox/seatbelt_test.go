package sandbox

import (
	"strings"
	"testing"
)

func TestASeatbeltProfileHasTheNarrowerRuleLast(t *testing.T) {
	r := rules{"/h/.troupe": hidden, "/h/.troupe/shims": readable, `/h/.troupe/a "quoted\ dir")) (allow default`: writable}
	const dir = `"/h/.troupe/a \"quoted\\ dir\")) (allow default"`
	want := strings.Join([]string{
		`(version 1)`, `(allow default)`, `(deny file-write*)`,
		`(allow file-write* (literal "/dev/null"))`, `(allow file-write* (subpath "/dev/fd"))`,
		`(deny signal)`, `(allow signal (target same-sandbox))`,
		`(deny network-outbound (remote unix-socket (path-regex #"^/")))`,
		`(deny file-read-data file-write* (subpath "/h/.troupe"))`,
		`(allow file-read-data file-write* (subpath ` + dir + `))`,
		`(allow network-outbound (remote unix-socket (subpath ` + dir + `)))`,
		`(allow file-read-data (subpath "/h/.troupe/shims"))`,
		`(allow file-read-data (vnode-type DIRECTORY))`,
		`(deny network-outbound (remote unix-socket (path-regex #"` + servicesInTemp + `")))`,
		`(allow network-outbound (remote unix-socket (subpath "/agent")))`,
		`(deny mach-lookup (global-name "TROUPE_LEASH_A=b"))`,
	}, "\n")
	if got := seatbeltProfile(r, []string{"/agent"}, []string{"KEY=secret", "TROUPE_LEASH_A=b"}); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
