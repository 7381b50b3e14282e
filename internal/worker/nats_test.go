package worker

import (
	"maps"
	"testing"

	"troupe/internal/config"
	"troupe/internal/dsh"
)

func TestCommandsGetNoLoginToNATSUnlessItIsPassed(t *testing.T) {
	p := Place{Config: config.Config{ClusterCredentials: "me:dummy", PassEnv: []string{"NATS_TEST_USER"}}}
	p.Launch.Env = dsh.Env{
		"NATS_URL": "nats://a:b@host", "NATS_USER": "a", "NATS_CREDS": "/a.creds", "NATS_JWT": "ey", "NATS_SEED": "SU", "FLEET": "tls://me:dummy@host",
		"NATS_TEST_URL": "nats://127.0.0.1", "NATS_TEST_USER": "test", "EMAIL": "me@host",
	}
	env := dsh.Env{}
	p.blankNATSLogins(env)
	if want := (dsh.Env{"NATS_URL": "", "NATS_USER": "", "NATS_CREDS": "", "NATS_JWT": "", "NATS_SEED": "", "FLEET": ""}); !maps.Equal(env, want) {
		t.Errorf("got %v, want %v", env, want)
	}
}
