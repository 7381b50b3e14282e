package worker

import (
	"strings"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/lazy"
)

// natsLogin matches the credentials of NATS's tools that hiddenName does not. NATS_USER may hold a token.
var natsLogin = lazy.Regexp(`^NATS_\w*(USER|PASS|CRED|JWT|SEED|AUTH)`)

// blankNATSLogins keeps from commands what would let them command a node. A URL without credentials stays, for a project's own tests.
func (p Place) blankNATSLogins(env dsh.Env) {
	ours := string(p.Config.ClusterCredentials)
	for name, value := range p.Launch.Env {
		inURL := strings.HasPrefix(name, "NATS_") && strings.Contains(value, "@") || ours != "" && strings.Contains(value, "//"+ours+"@") ||
			config.HasClusterLogin(value, p.Config.Cluster)
		if (inURL || natsLogin().MatchString(name)) && !p.passes(name) {
			env[name] = ""
		}
	}
}
