package guard

import (
	"encoding/xml"
	"io"
	"io/fs"
	"os"
	"time"

	"troupe/internal/lazy"
)

// maxReport bounds what is read of one report, which has all that its tests printed.
const maxReport = 64 << 20

var (
	reportFile = lazy.Regexp(`(^|/)((surefire|failsafe)-reports|test-results)/(.+/)?TEST-[^/]+\.xml$`)
	// noReports matches directories that can be large, and that no build writes reports in.
	noReports = lazy.Regexp(`(^|/)(\.[^/]+|node_modules|src/(main|test)|target/(classes|test-classes|debug|release)|build/(classes|resources))$`)
)

// Reports sums up the JUnit reports written under dir since a check began.
// Gradle prints no count, nor does `mvn -q`, and Maven's may be in the part of a long output that is cut.
func Reports(dir string, since time.Time) (c Count) {
	files := os.DirFS(dir)
	_ = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() && noReports().MatchString(name) {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() && reportFile().MatchString(name) {
			if info, err := entry.Info(); err == nil && info.ModTime().After(since) {
				c.addReport(files, name)
			}
		}
		return nil
	})
	return c
}

// addReport counts the cases of one report. One that is cut short counts as far as it goes.
func (c *Count) addReport(files fs.FS, name string) {
	file, err := files.Open(name)
	if err != nil {
		return
	}
	defer file.Close()
	c.Reported = true
	decoder := xml.NewDecoder(io.LimitReader(file, maxReport))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for result := &c.Passed; ; {
		token, err := decoder.RawToken()
		if err != nil {
			return
		}
		switch element := token.(type) {
		case xml.StartElement:
			switch element.Name.Local {
			case "testcase":
				result = &c.Passed
			case "failure", "error":
				result = &c.Failed
			case "skipped":
				result = &c.Skipped
			}
		case xml.EndElement:
			if element.Name.Local == "testcase" {
				*result++
			}
		}
	}
}
