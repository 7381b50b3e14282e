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

func TestCommandsGetNoLoginBeforeAHostOfTheCluster(t *testing.T) {
	p := Place{Config: config.Config{Cluster: "tls://one,nats://[::1]:5222"}}
	for value, blanked := range map[string]bool{
		"tls://me:du%2Cmmy@one": true, "--server=NATS://token@ONE:4222": true, "me:dummy@one": true, "nats://x,token@[::1]:5222": true, "tls://me:d@mmy@one": true,
		"tls://one:4222": false, "me@one": false, "postgres://me:dummy@one/db": false, "redis://:dummy@[::1]:6379": false, "tls://me:dummy@one.more": false,
	} {
		p.Launch.Env = dsh.Env{"BROKER_URL": value}
		env := dsh.Env{}
		if p.blankNATSLogins(env); (len(env) > 0) != blanked {
			t.Errorf("%s: got %v", value, env)
		}
	}
}
