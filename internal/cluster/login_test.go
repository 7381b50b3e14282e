package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"troupe/e2e/rig/broker"
)

func TestRefusalsNameTheirCauseAndNoSecret(t *testing.T) {
	t.Parallel()
	b, secure := broker.Start(t, broker.Options{}), broker.Start(t, broker.Options{TLS: true})
	open, stopped := broker.Start(t, broker.Options{Config: "debug: false"}), b.Proxy(t)
	stopped.Drop()
	badCA := login(secure.URL, broker.Alice)
	badCA.CA = "dummy"
	for want, l := range map[string]Login{
		"needs credentials":       {URL: b.URL},
		"lets anyone in":          login(open.URL, broker.Alice),
		"refused the credentials": {URL: b.URL, User: broker.Alice, Password: "dummy-wrong"},
		"holds credentials":       login("nats://alice:dummy@"+b.Address, broker.Alice),
		"is not valid":            login("http://"+b.Address, broker.Alice),
		"has no TLS":              login("tls://"+b.Address, broker.Alice),
		"give the CA":             login(secure.URL, broker.Alice),
		"holds no certificate":    badCA,
		"no user's seed":          {URL: b.URL, Creds: "SUdummy"},
		"no JetStream":            login(b.URL, broker.Dave),
		"let the NATS user":       login(b.URL, broker.Erin),
		"is running":              login(stopped.URL, broker.Alice),
	} {
		if _, err := Connect(t.Context(), l); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "dummy") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTLSIsRequiredBeyondLoopback(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]bool{
		"nats://127.0.0.1:1": false, "localhost:1, nats://[::1]:1": false, "tls://localhost": true,
		"nats://example.invalid": true, "localhost,example.invalid": true, "localhost.example.invalid": true,
	} {
		if _, secure, err := (Login{URL: url}).transport(); secure != want || err != nil {
			t.Errorf("%s: TLS is %v (%v)", url, secure, err)
		}
	}
	if _, err := new(Conn).dial(Login{}, false, "example.invalid:1"); err == nil || !strings.Contains(err.Error(), "needs TLS") {
		t.Errorf("an advertised server gives %v", err)
	}
}

func TestEachKindOfLogin(t *testing.T) {
	t.Parallel()
	operator, account, system, user := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount()), must(nkeys.CreateUser())
	public := func(pair nkeys.KeyPair) string { return must(pair.PublicKey()) }
	claims := jwt.NewAccountClaims(public(account))
	claims.Limits.DiskStorage = -1
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(public(user)).Encode(account)), must(user.Seed())))
	trust := fmt.Sprintf("operator: %q\nsystem_account: %q\nresolver: MEMORY\nresolver_preload: {%[2]q: %q, %q: %q}\n",
		must(jwt.NewOperatorClaims(public(operator)).Encode(operator)), public(system),
		must(jwt.NewAccountClaims(public(system)).Encode(operator)), public(account), must(claims.Encode(operator)))
	for name, c := range map[string]struct {
		broker.Options
		Login
	}{
		"TLS":   {broker.Options{TLS: true}, login("", broker.Alice)},
		"token": {broker.Options{Config: "authorization {token: dummy-token}"}, Login{Token: "dummy-token"}},
		"nkey":  {broker.Options{Config: "authorization {users: [{nkey: " + public(user) + "}]}"}, Login{Creds: "\ufeff" + string(must(user.Seed())) + "\r\n"}},
		"creds": {broker.Options{Config: trust}, Login{Creds: strings.ReplaceAll(string(creds), "\n", "\r\n")}},
	} {
		t.Run(name, func(t *testing.T) {
			b := broker.Start(t, c.Options)
			c.URL, c.CA = b.URL, b.CA
			startNode(t, c.Login, NodeOptions{Name: "a", Slots: 1})
			works(t, startHome(t, c.Login, long), "a")
		})
	}
}

func TestANodeEndsWhenItsCredentialsAreRefused(t *testing.T) {
	t.Parallel()
	first, second := broker.Start(t, broker.Options{}), broker.Start(t, broker.Options{Config: "authorization {token: dummy-token}"})
	l := login(first.URL, broker.Alice)
	h := startHome(t, l, long)
	l.Dial = func() (net.Conn, error) {
		if first.Server() != nil {
			return net.Dial("tcp", first.Address)
		}
		return net.Dial("tcp", second.Address)
	}
	n := startNode(t, l, NodeOptions{Name: "a"})
	await(t, h, "a", present)
	first.Stop()
	if err := next(t, n.result); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("the node ended with %v", err)
	}
}

func TestUsersNeverMeet(t *testing.T) {
	t.Parallel()
	b := broker.Start(t, broker.Options{})
	bob := connect(t, login(b.URL, broker.Bob))
	traffic := make(chan *nats.Msg, 10_000)
	all := must(bob.nc.ChanSubscribe(">", traffic))
	must(bob.js.AccountInfo(t.Context()))
	homes := map[string]*Home{}
	for _, user := range []string{broker.Alice, broker.Bob, broker.Carol} {
		startNode(t, login(b.URL, user), NodeOptions{Name: "secret-of-" + user, Slots: 1})
		homes[user] = startHome(t, login(b.URL, user), long)
	}
	for user, h := range homes {
		taken(t, h.Offer(Needs{Detail: "secret"}, "secret", false), "secret-of-"+user, 1)
		if nodes := h.Nodes(); len(nodes) != 1 {
			t.Errorf("%s has the nodes %v", user, nodes)
		}
	}
	link := dial(t, homes[broker.Alice], "secret-of-alice", "secret")
	echo(t, link, "secret")
	must(link.Put(t.Context(), strings.NewReader(strings.Repeat("secret", inlineSize))))
	must(bob.js.AccountInfo(t.Context()))
	_ = all.Unsubscribe()

	// A message that comes twice, or damaged, changes nothing.
	bulk := 0
	for len(traffic) > 0 {
		m := <-traffic
		if bulk += len(m.Data); strings.Contains(m.Subject, "secret") || bytes.Contains(m.Data, []byte("secret")) {
			t.Errorf("%s is in plain text", m.Subject)
		}
		if strings.Contains(m.Subject, ".to.") {
			_ = bob.nc.Publish(m.Subject, m.Data)
			_ = bob.nc.Publish(m.Subject, m.Data[1:])
		}
	}
	if must(bob.js.AccountInfo(t.Context())); bulk < 6*inlineSize {
		t.Errorf("only %d bytes were seen", bulk)
	}
	echo(t, link, "no more than this")
}

func TestCheckName(t *testing.T) {
	t.Parallel()
	for name, ok := range map[string]bool{"mac-2_B": true, "": false, "local": false, "Local": false, "a.b": false, "a b": false, "-a": false, "é": false} {
		if err := CheckName(name); (err == nil) != ok {
			t.Errorf("%q gives %v", name, err)
		}
	}
}
