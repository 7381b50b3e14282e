package worker

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"troupe/internal/dsh"
	"troupe/internal/lazy"
	"troupe/internal/render"
	"troupe/internal/secrets"
)

const agentVariable = "SSH_AUTH_SOCK"

// noPush is a protocol that git lacks, so its error has these words.
const noPush = "troupe-allows-no-push"

var netrcHost = lazy.Regexp(`\bmachine\s+([\w.-]+)`)

// hasAgent and hasHelpers report what the user has granted to all commands.
func (p Place) hasAgent() bool {
	socket := p.Launch.Env[agentVariable]
	return p.passes(agentVariable) || socket != "" && slices.Contains(p.Config.Writable, socket)
}

func (p Place) hasHelpers() bool {
	logins := slices.Concat(secrets.GitLogins(p.Launch.Env), secrets.Netrc(p.Launch.Env))
	return slices.ContainsFunc(logins, func(path string) bool { return within(p.Config.Readable, path) })
}

// limitLogins leaves the SSH agent and git's credential helpers to `setup`, and to what the user has granted them.
// It changes env, and returns the sockets that commands may reach.
func (p Place) limitLogins(env dsh.Env) (sockets []string) {
	user, hasAgent, hasHelpers := p.Launch.Env, p.hasAgent(), p.hasHelpers()
	blank := func(names ...string) {
		for _, name := range names {
			if user[name] != "" && !p.passes(name) {
				env[name] = ""
			}
		}
	}
	if hasAgent || p.Setup {
		for _, socket := range secrets.AgentSocket(user) {
			env[agentVariable] = followLinks(socket) // a link in ~/.ssh is hidden
			sockets = append(sockets, env[agentVariable])
		}
	} else {
		blank(agentVariable)
	}
	// The keys to sign with are hidden, so the user's wish to sign would fail each commit in a test's repository.
	settings := []string{"commit.gpgsign=false", "tag.gpgsign=false", "tag.forceSignAnnotated=false"}
	var closed []string
	if hasHelpers || p.Setup {
		sockets = append(sockets, secrets.HelperSockets(user)...)
	} else {
		blank("GIT_ASKPASS", "SSH_ASKPASS")
		settings = append(settings, "credential.helper=")
	}
	// A login may still be at hand: in a .netrc, in a remote's URL, or in a `setup` that a worker has edited.
	if !hasHelpers {
		closed = append(closed, "https://")
		for _, file := range secrets.Netrc(user) {
			text, _ := os.ReadFile(file) // most users have none
			for _, m := range netrcHost().FindAllStringSubmatch(string(text), -1) {
				closed = append(closed, "http://"+m[1])
			}
		}
	}
	if !hasAgent && p.Setup {
		// An address for ssh may start with any alias, so all are closed, and a longer prefix opens the other kinds again.
		closed = append(closed, "")
		for _, prefix := range []string{"/", ".", "file://", "http://", "https://"} {
			if !slices.Contains(closed, prefix) {
				settings = append(settings, "url."+prefix+".pushInsteadOf="+prefix)
			}
		}
	}
	for _, prefix := range closed {
		settings = append(settings, "url."+noPush+"://.pushInsteadOf="+prefix)
	}
	parameters := []string{cmp.Or(env["GIT_CONFIG_PARAMETERS"], user["GIT_CONFIG_PARAMETERS"])}
	for _, setting := range settings {
		parameters = append(parameters, render.ShellWord(setting))
	}
	env["GIT_CONFIG_PARAMETERS"] = strings.TrimSpace(strings.Join(parameters, " "))
	return sockets
}
