package config

import (
	"cmp"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"troupe/internal/lazy"
)

// Machines holds the settings for work on other machines.
type Machines struct {
	// Copy names the nodes that may get a project's `copy` files.
	Copy []string `json:"copy,omitempty"`
	// Platforms, each GOOS/GOARCH, are those whose checks count besides this machine's.
	Platforms []string `json:"platforms,omitempty"`
	// Lease is how long a node may be silent before its runs go on elsewhere.
	Lease time.Duration `json:"lease"`
}

// Secret is text that no format verb or encoder shows.
type Secret string

func (Secret) String() string                 { return "[hidden]" }
func (s Secret) GoString() string             { return s.String() }
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

const clusterForm = "a NATS URL, such as tls://nats.example.com:4222, or several with commas between them"

// ParseCluster splits a cluster's URLs from the credentials in them, which are "user:password", a token or empty.
// Its errors quote nothing, since any part of a mistyped URL may be the password.
func ParseCluster(text string) (urls string, credentials Secret, _ error) {
	var bare []string
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); !strings.Contains(part, "://") {
			part = "nats://" + part
		}
		u, err := url.Parse(part)
		if err != nil || u.Hostname() == "" || u.Scheme != "nats" && u.Scheme != "tls" || strings.ContainsAny(part, "?#") || len(u.Path) > 1 {
			return "", "", errors.New("not valid; write " + clusterForm + ". In a password, write , / ? # % and spaces as %2C %2F %3F %23 %25 and %20")
		}
		own := Secret(u.User.Username())
		if password, ok := u.User.Password(); ok {
			own += Secret(":" + password)
		}
		if own != "" && credentials != "" && own != credentials {
			return "", "", errors.New("the URLs have different credentials; give them once")
		} else if own != "" {
			credentials = own
		}
		u.User = nil
		bare = append(bare, strings.TrimSuffix(u.String(), "/"))
	}
	return strings.Join(bare, ","), credentials, nil
}

// loginBeforeHost has a scheme, credentials, a host and a port.
var loginBeforeHost = lazy.Regexp(`(?:([A-Za-z][\w+.-]*)://)?([^\s/,]+)@(?:\[([^\]]+)\]|([\w.-]+))(?::(\d+))?`)

// HasClusterLogin reports whether a text has credentials before a host of these URLs. Those for another service on that host do not count.
func HasClusterLogin(text, urls string) bool {
	if urls == "" {
		return false
	}
	for _, m := range loginBeforeHost().FindAllStringSubmatch(text, -1) {
		scheme, credentials, host, port := strings.ToLower(m[1]), m[2], m[3]+m[4], m[5]
		isNATS := slices.Contains([]string{"nats", "tls", "ws", "wss"}, scheme) || scheme == "" && port == "" && strings.Contains(credentials, ":")
		for part := range strings.SplitSeq(urls, ",") {
			if u, err := url.Parse(part); err == nil && strings.EqualFold(u.Hostname(), host) && (isNATS || port == cmp.Or(u.Port(), "4222")) {
				return true
			}
		}
	}
	return false
}

func (v value) cluster(c *Config) error {
	text, err := v.text(clusterForm)
	if err == nil && text != "" {
		c.Cluster, c.ClusterCredentials, err = ParseCluster(text)
	}
	return err
}

var machineName = lazy.Regexp(`^[A-Za-z0-9_-]+$`)

func (v value) machineName() (name string, err error) {
	err = scalar(v, &name, "names from `troupe machine list`, such as [mini, vm-1]", func(text string) (string, bool) {
		return text, !v.isBlank() && machineName().MatchString(text)
	})
	return name, err
}

func (v value) platform() (platform string, err error) {
	known := []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}
	err = scalar(v, &platform, "some of ["+strings.Join(known, ", ")+"]", func(text string) (string, bool) {
		return strings.ToLower(text), slices.Contains(known, strings.ToLower(text))
	})
	return platform, err
}
