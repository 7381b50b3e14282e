package dsh

import (
	"cmp"
	"net/url"
)

// useProxyVariable makes Node's `fetch` honour the proxy variables, from Node 22.21 and 24.
const useProxyVariable = "NODE_USE_ENV_PROXY"

// proxySettings are the variables with which older DSH uses the user's proxy, except for loopback. Newer DSH, such as
// the pinned one, does both by itself.
func (l Launch) proxySettings() Env {
	proxies := l.Env.Only(func(name string) bool {
		return l.Env[name] != "" && (name == "HTTPS_PROXY" || name == "https_proxy" || name == "HTTP_PROXY" || name == "http_proxy")
	})
	if l.Private || len(proxies) == 0 {
		return nil
	}
	for _, value := range proxies {
		if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil // Node would refuse to start
		}
	}
	direct := "localhost,127.0.0.1,::1,[::1]"
	switch theirs := cmp.Or(l.Env["no_proxy"], l.Env["NO_PROXY"]); theirs {
	case "":
	case "*":
		direct = theirs
	default:
		direct = theirs + "," + direct
	}
	return Env{useProxyVariable: cmp.Or(l.Env[useProxyVariable], "1"), "no_proxy": direct, "NO_PROXY": direct}
}
