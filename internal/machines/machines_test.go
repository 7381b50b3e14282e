package machines

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"troupe/internal/cluster"
	"troupe/internal/home"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestAHostGivesAValidName(t *testing.T) {
	for host, want := range map[string]string{
		"mini": "mini", "me@Mini.local": "mini", "ssh://me@vm.example.com:2222/": "vm", "10.0.0.5": "10-0-0-5",
		"ssh://[fe80::1]:22": "fe80--1", "me@corp@jump": "jump", "local": "node", "": "node", "büro": "b-ro",
	} {
		if got := NameFor(host); got != want {
			t.Errorf("%q: got %q, want %q", host, got, want)
		}
	}
}

func TestAHostIsNeverAnOptionOrACommand(t *testing.T) {
	for _, host := range []string{"", "-oProxyCommand=x", "me@-x", "a b", "a;b", "$(x)", "`x`", "a\nb"} {
		wantError(t, checkHost(host), "is not a host")
	}
}

func TestAddingAgainKeepsTheNameAndTheSlots(t *testing.T) {
	records := []Record{{Name: "big", Host: "me@mini", Slots: 3}, {Name: "vm", Host: "vm.a.example"}}
	for _, c := range []struct {
		given Addition
		want  Record
	}{
		{Addition{Host: "me@mini"}, Record{Name: "big", Host: "me@mini", Slots: 3}},
		{Addition{Host: "me@mini", Name: "small", Slots: 1}, Record{Name: "small", Host: "me@mini", Slots: 1}},
		{Addition{Host: "10.0.0.5", Name: "big"}, Record{Name: "big", Host: "10.0.0.5", Slots: 3}},
	} {
		if got, err := c.given.plan(records); err != nil || got != c.want {
			t.Errorf("%+v: got %+v, %v", c.given, got, err)
		}
	}
	_, err := Addition{Host: "vm.b.example"}.plan(records)
	wantError(t, err, "vm is the name of vm.a.example")
}

func TestOnlyACleanCommitIsOneVersionOnEveryPlatform(t *testing.T) {
	const commit = "0123456789abcdef0123"
	for _, c := range []struct{ module, revision, modified, want string }{
		{"v0.2.0", commit, "false", "0123456789ab"}, {"v0.0.0-2027-0123456789ab", commit, "false", "0123456789ab"},
		{"v0.2.0+dirty", commit, "true", ""}, {"(devel)", "", "", ""}, {"v0.2.0", "", "", "v0.2.0"},
	} {
		info := &debug.BuildInfo{
			Main:     debug.Module{Version: c.module},
			Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}, {Key: "vcs.modified", Value: c.modified}},
		}
		if got := sourceVersion(info); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestOnlyAWholeArchiveIsUnpacked(t *testing.T) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, name := range []string{"README.md", "troupe"} {
		_ = archive.WriteHeader(&tar.Header{Name: "troupe_1/" + name, Size: int64(len(name))})
		_, _ = io.WriteString(archive, name)
	}
	_, _ = archive.Close(), zipped.Close()
	file := filepath.Join(t.TempDir(), "a.tar.gz")
	write(t, file, packed.String())
	if got, err := unpack(file); err != nil || string(got) != "troupe" {
		t.Errorf("got %q, %v", got, err)
	}
	_, err := readBuild(file, "abc", "darwin/arm64")
	wantError(t, err, "is no build of troupe")
	write(t, file, packed.String()[:packed.Len()-3])
	_, err = readBuild(file, "abc", "darwin/arm64")
	wantError(t, err, "unexpected EOF")
	wantError(t, err, "GOOS=darwin GOARCH=arm64 go build")
}

func TestCredentialsAsPeopleSaveThem(t *testing.T) {
	seed := "SU" + strings.Repeat("A", 56)
	creds := "-----BEGIN NATS USER JWT-----\ney.a.b\n------END NATS USER JWT------\n-----BEGIN USER NKEY SEED-----\n" + seed + "\n------END USER NKEY SEED------\n"
	troupeHome := home.Dir(t.TempDir())
	file := troupeHome.Join(CredentialsFile)
	_, err := ClusterLogin(troupeHome, "tls://a", "")
	wantError(t, err, "needs credentials")
	for text, want := range map[string]cluster.Login{
		"me:p:w": {User: "me", Password: "p:w"}, "# the fleet\ns3cret": {Token: "s3cret"}, seed + "\nUPUBLIC": {Creds: seed}, creds: {Creds: creds},
	} {
		want.URL = "tls://a"
		for _, saved := range []string{text, "\ufeff" + text, "\n " + strings.ReplaceAll(text+"\n", "\n", " \r\n\r\n")} {
			write(t, file, saved)
			if got, err := ClusterLogin(troupeHome, "tls://a", ""); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q: got %#v, %v", saved, got, err)
			}
		}
	}
	write(t, file, "me\nhunter2\n")
	if _, err = ClusterLogin(troupeHome, "tls://a", ""); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("two lines: %v", err)
	}
	write(t, troupeHome.Join(authorityFile), "PEM\r\n")
	if got, err := ClusterLogin(troupeHome, "tls://a", "url:first"); err != nil || got.Password != "first" || got.CA != "PEM" {
		t.Errorf("got %#v, %v", got, err)
	}

	open := filepath.Join(t.TempDir(), "me.creds")
	write(t, open, "token")
	if err := errors.Join(os.Remove(file), os.Symlink(open, file)); err != nil {
		t.Fatal(err)
	}
	_, err = ClusterLogin(troupeHome, "tls://a", "")
	wantError(t, err, "workers may be able to read it")
}

func TestANodeStopsWhenAskedOrAfterALeaseOfSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		from, to := io.Pipe()
		frames, stops := &frameWriter{to: to}, make(chan error, 2)
		var got bytes.Buffer
		ended := make(chan error)
		go func() { ended <- ReadFrames(&got, from, time.Minute, func(cause error) { stops <- cause }) }()
		for range 5 {
			time.Sleep(50 * time.Second)
			_ = frames.send(frameAlive, nil)
		}
		_ = frames.send(frameStop, nil)
		_, _ = io.WriteString(frames, "PONG\r\n")
		began := time.Now()
		if asked, silent := <-stops, <-stops; asked != nil || !errors.Is(silent, ErrSilent) || time.Since(began) != time.Minute {
			t.Errorf("got %v, then %v after %s", asked, silent, time.Since(began))
		}
		_ = to.Close()
		if err := <-ended; !errors.Is(err, io.EOF) || got.String() != "PONG\r\n" {
			t.Errorf("got %q, %v", got.String(), err)
		}
	})
}

func TestWhatAShellPrintsIsSkippedOrMadeSafe(t *testing.T) {
	from := bufio.NewReader(strings.NewReader(strings.Repeat("noise", 5000) + ReadyLine + "CONNECT"))
	err := awaitReady(from)
	if rest, _ := io.ReadAll(from); err != nil || string(rest) != "CONNECT" {
		t.Errorf("got %q, %v", rest, err)
	}
	var l lines
	_, _ = io.WriteString(&l, strings.Repeat("x", 9000)+"\nde\x1b[2J")
	_, _ = io.WriteString(&l, "nied\r\n\n")
	if got := l.explain(io.EOF).Error(); got != "de�[2Jnied" {
		t.Errorf("got %q", got)
	}
}
