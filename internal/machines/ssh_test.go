package machines

import (
	"maps"
	"testing"

	"troupe/internal/dsh"
)

func TestSSHKeepsWhatAProxyNeedsAndGetsNoKeyOrLogin(t *testing.T) {
	want := dsh.Env{"AWS_SESSION_TOKEN": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_ACCESS_KEY_ID": "dummy", "SSH_AUTH_SOCK": "/agent"}
	env := dsh.Env{
		"DEEPSEEK_API_KEY": "dummy-provider", "COPY": "dummy-provider", "OTHER_APIKEY": "x", "OTHER_AUTH_TOKEN": "x", "NATS_PASSWORD": "x", "FLEET": "tls://me:dummy@host",
	}
	if maps.Copy(env, want); !maps.Equal(forSSH(env), want) {
		t.Errorf("got %v, want %v", forSSH(env), want)
	}
}
