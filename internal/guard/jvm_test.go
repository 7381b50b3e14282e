package guard

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestANewTestThatHidesAClassIsGuarded(t *testing.T) {
	const product = "core/src/main/java/a/b/Core.java"
	for _, c := range []struct {
		file, source string
		guarded      bool
	}{
		{"core/src/test/java/Core.java", "\ufeffpackage a.b;\r\npublic class Core {}", true},
		{"core/src/test/java/a/b/Helpers.java", "// Helpers.\npackage a.b;\nclass Helpers {}\nfinal class Core {}", true},
		{"app/src/test/kotlin/Fake.kt", "package a.b\nobject Core", true},
		{"core/src/test/java/org/junit/Assert.java", "package org.junit;\npublic class Assert {}", true},
		{"core/src/test/java/a/b/CoreTest.java", "package a.b;\nclass CoreTest { Core core; }", false},
		{"core/src/test/java/a/Core.java", "package a;\nclass Core {}", false},
	} {
		edits := find(t, "mvn test", files{product: "good"}, files{product: "broken", c.file: c.source})
		if slices.Contains(edits.Guarded(), c.file) != c.guarded || slices.Contains(edits.NewTests, c.file) == c.guarded {
			t.Errorf("%s: %+v, want it guarded: %v", c.file, edits, c.guarded)
		}
	}
}

func TestReportsAreCountedInPlaceOfWhatMavenPrints(t *testing.T) {
	const report = "\ufeff" + `<?xml version="1.0" encoding="ISO-8859-1"?>
<testsuite tests="0"><testcase name="a"/>
<testcase name="b"><flakyFailure/><system-out><![CDATA[<testcase><failure/></testcase>]]></system-out></testcase>
<testcase name="c"><skipped/></testcase><testcase name="d"><error>&nbsp;</error></testcase>
<testcase name="cut short"`
	dir, began := t.TempDir(), time.Now().Add(-time.Minute)
	if got := Reports(dir, began); got.Reported {
		t.Errorf("with no reports: %+v", got)
	}
	const old = "target/surefire-reports/TEST-Old.xml"
	for _, name := range []string{
		"core/target/surefire-reports/TEST-A.xml", "build/test-results/test/TEST-B.xml",
		old, "src/test/resources/test-results/TEST-C.xml", "target/test-classes/surefire-reports/TEST-C.xml",
	} {
		name = filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(strings.ReplaceAll(report, "\n", "\r\n")), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	if err := os.Chtimes(filepath.Join(dir, old), began, began.Add(-time.Second)); err != nil {
		t.Fatal(err)
	}
	got := countOf("Tests run: 90, Failures: 0, Errors: 0, Skipped: 0\n", Reports(dir, began))
	if want := (Count{Passed: 4, Failed: 2, Skipped: 2, Reported: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestHelpersInGradlesOtherSourceSetsAreGuarded(t *testing.T) {
	for file, want := range map[string]bool{"a/src/testFixtures/java/Asserts.java": true, "src/commonTest/kotlin/Asserts.kt": true, "src/commonMain/kotlin/A.kt": false} {
		if guarded := find(t, "gradle check", files{file: "old"}, files{file: "new"}).Guarded(); (len(guarded) > 0) != want {
			t.Errorf("%s: guarded %q", file, guarded)
		}
	}
}
