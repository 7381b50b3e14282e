package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func loadUsers(t *testing.T, text string) (Config, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(dir, "")
}

func TestAClustersCredentialsAreNeverShown(t *testing.T) {
	c, err := loadUsers(t, "workers: 0\ncluster: tls://me:hunter%2C2@a:4222, b:4222\nmachines:\n  copy: mini\n  platforms: [Darwin/arm64]\n  lease: 1s\n")
	want := Machines{Copy: []string{"mini"}, Platforms: []string{"darwin/arm64"}, Lease: time.Second}
	if err != nil || c.Workers != 0 || c.Cluster != "tls://a:4222,nats://b:4222" || c.ClusterCredentials != "me:hunter,2" || !reflect.DeepEqual(c.Machines, want) {
		t.Fatalf("%+v, %v", c, err)
	}
	encoded, _ := json.Marshal(c)
	if shown := fmt.Sprintf("%v %+v %#v %s", c, &c, c, encoded); strings.Contains(shown, "hunter") {
		t.Error(shown)
	}
}

func TestWrongSettingsForMachinesAreRefusedWithoutTheirPassword(t *testing.T) {
	for text, want := range map[string]string{
		"cluster: nats://me:hunter/2@a":           "%2F",
		"cluster: nats://hunter:12/3@a":           "%2F",
		"cluster: nats://me:hunter,2@a":           "%2C",
		"cluster: nats://hunter:1#2@a":            "%23",
		"cluster: http://me:hunter@a":             "a NATS URL",
		"cluster: nats://hunter@a,nats://other@b": "give them once",
		"cluster: [nats://hunter@a]":              "with commas",
		"machines.copy: [me@mini]":                "troupe machine list",
		"machines.platforms: [macos]":             "darwin/arm64",
		"machines:\n  lease: 900ms":               "from 1s to",
	} {
		if _, err := loadUsers(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
