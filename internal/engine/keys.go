package engine

import (
	"maps"
	"strings"
	"sync/atomic"

	"troupe/internal/api"
	"troupe/internal/node"
	"troupe/internal/run"
)

// keyedEnvironment is a run's environment, whose provider keys can be replaced while other goroutines use it.
type keyedEnvironment struct {
	Environment
	// current is nil until they are.
	current atomic.Pointer[newKeys]
	offers  chan api.Caller
}

type newKeys struct {
	env         Environment
	fingerprint string
	caller      api.Caller
}

func newKeyedEnvironment(env Environment) *keyedEnvironment {
	return &keyedEnvironment{Environment: env, offers: make(chan api.Caller, 1)}
}

// offer keeps a caller whose keys work for when the run needs them, in place of an earlier one.
func (k *keyedEnvironment) offer(from api.Caller) {
	for {
		select {
		case k.offers <- from:
			return
		case <-k.offers:
		}
	}
}

func (k *keyedEnvironment) newest() Environment {
	if keys := k.current.Load(); keys != nil {
		return keys.env
	}
	return k.Environment
}

func (k *keyedEnvironment) Fingerprint() string      { return k.newest().Fingerprint() }
func (k *keyedEnvironment) Node(r run.Run) node.Node { return k.newest().Node(r) }

func (k *keyedEnvironment) Redact(text string) string {
	if keys := k.current.Load(); keys != nil {
		text = keys.env.Redact(text)
	}
	return k.Environment.Redact(text)
}

func (k *keyedEnvironment) MaskKeys(text string) string {
	if keys := k.current.Load(); keys != nil {
		text = keys.env.MaskKeys(text)
	}
	return k.Environment.MaskKeys(text)
}

// withKeysOf is caller with the provider keys of from.
func withKeysOf(from, caller api.Caller) api.Caller {
	env := map[string]string{}
	maps.Copy(env, caller.Env)
	maps.DeleteFunc(env, func(name, _ string) bool { return strings.HasSuffix(name, "_API_KEY") })
	for name, value := range from.Env {
		if strings.HasSuffix(name, "_API_KEY") {
			env[name] = value
		}
	}
	caller.Env = env
	return caller
}
