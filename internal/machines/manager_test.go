package machines

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"troupe/internal/api"
	"troupe/internal/config"
	"troupe/internal/home"
)

func newManager(t *testing.T) (*Manager, home.Dir) {
	troupeHome := home.Dir(t.TempDir())
	m := New(troupeHome, "salt")
	t.Cleanup(m.Close)
	return m, troupeHome
}

func configure(t *testing.T, troupeHome home.Dir, text string) config.Config {
	t.Helper()
	write(t, troupeHome.Settings(), text)
	cfg, err := config.Load(string(troupeHome), "")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestOneMachineStartsNothing(t *testing.T) {
	m, troupeHome := newManager(t)
	m.Attached(config.Default(), api.Caller{})
	h, err := m.Home(config.Default(), api.Caller{})
	if files, _ := os.ReadDir(string(troupeHome)); h != nil || err != nil || m.broker != nil || len(files) > 0 {
		t.Errorf("got %v, %v and %v", h, err, files)
	}
}

func TestTheManagerFollowsTheRecordsAndTheSettings(t *testing.T) {
	m, troupeHome := newManager(t)
	bin := t.TempDir()
	write(t, filepath.Join(bin, "ssh"), "#!/bin/sh\necho \"key=$DEEPSEEK_API_KEY agent=$SSH_AUTH_SOCK $*\" >&2; exit 255\n")
	caller := api.Caller{Env: map[string]string{"PATH": bin, "DEEPSEEK_API_KEY": "sk-dummy", "SSH_AUTH_SOCK": "/agent"}}
	if err := updateRecords(troupeHome, func([]Record) ([]Record, error) { return []Record{{Name: "mini", Host: "me@mini"}}, nil }); err != nil {
		t.Fatal(err)
	}
	first, err := m.Home(config.Default(), caller)
	if first == nil || !slices.Equal(m.Added(), []string{"mini"}) {
		t.Fatal(err, m.Added())
	}
	nodes, err := m.List(t.Context(), config.Default(), caller, "mini")
	if err != nil || nodes[0].State != api.MachineAbsent {
		t.Fatal(nodes, err)
	}
	for _, want := range []string{"key= agent=/agent ", "BatchMode=yes", "ForwardAgent=no", " -- me@mini "} {
		if !strings.Contains(nodes[0].Problem, want) {
			t.Errorf("ssh's complaint lacks %q: %s", want, nodes[0].Problem)
		}
	}
	m.Attached(config.Default(), api.Caller{Env: map[string]string{"PATH": bin}})
	if m.environment()["SSH_AUTH_SOCK"] != "/agent" {
		t.Error("a client without an agent took it away")
	}

	second, err := m.Home(configure(t, troupeHome, "machines.lease: 5s"), caller)
	if ofOlderRun, _ := m.Home(config.Default(), caller); second == nil || second == first || ofOlderRun != second {
		t.Errorf("the homes are %p, %p and %p: %v", first, second, ofOlderRun, err)
	}
	if _, err := Remove(troupeHome, "Mini"); err != nil {
		t.Fatal(err)
	}
	if h, err := m.Home(config.Default(), caller); h != nil || err != nil || m.Added() != nil {
		t.Errorf("after the removal: %v, %v", h, err)
	}
}

func TestAClusterThatNeverAnswersHoldsUpNoSpawn(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	m, troupeHome := newManager(t)
	defer silent.Close()
	cfg := configure(t, troupeHome, "cluster: nats://me:dummy@"+silent.Addr().String())
	if h, err := m.Home(cfg, api.Caller{}); h != nil || !errors.Is(err, errConnecting) {
		t.Errorf("got %v, %v", h, err)
	}
	_, err = Add(t.Context(), troupeHome, Addition{Host: "mini"})
	wantError(t, err, "troupe node --join nats://127.0.0.1")
}
