// Package broker runs real NATS servers in a test's process, on loopback, and a proxy with which a test can cut the way to one.
package broker

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// The users. Alice and Bob share an account, Carol has another, and Dave's has no JetStream. Erin may publish nothing.
const (
	Alice, Bob, Carol, Dave, Erin = "alice", "bob", "carol", "dave", "erin"
)

// Password is a user's dummy password. It begins as an embedded server's does, since stretching a key is slow under -race.
func Password(user string) string { return "troupe-random-dummy-" + user }

const config = `
accounts {
	ONE { jetstream: enabled, users: [
		{user: alice, password: troupe-random-dummy-alice}
		{user: bob, password: troupe-random-dummy-bob}
		{user: erin, password: troupe-random-dummy-erin, permissions: {publish: {deny: ">"}}}
	]}
	TWO { jetstream: enabled, users: [{user: carol, password: troupe-random-dummy-carol}] }
	PLAIN { users: [{user: dave, password: troupe-random-dummy-dave}] }
}`

// Options vary a Broker.
type Options struct {
	TLS bool
	// Host takes the place of loopback, in a network namespace of the test's own.
	Host string
	// Config takes the place of the accounts above, in the server's own syntax.
	Config string
}

// Broker is one server. It keeps its port when it is started again.
type Broker struct {
	URL     string
	Address string // HOST:PORT
	CA      string // PEM text, with TLS

	t         testing.TB
	file, dir string
	host      string
	port      int
	tls       *tls.Config

	mu     sync.Mutex
	server *server.Server
}

// Start starts a server, which stops when the test ends.
func Start(t testing.TB, o Options) *Broker {
	t.Helper()
	b := &Broker{t: t, file: t.TempDir() + "/nats.conf", dir: t.TempDir(), host: cmp.Or(o.Host, "127.0.0.1"), port: server.RANDOM_PORT}
	if o.Config == "" {
		o.Config = config
	}
	if err := os.WriteFile(b.file, []byte(o.Config), 0o600); err != nil {
		t.Fatal(err)
	}
	if o.TLS {
		b.tls, b.CA = certificate(t, b.host)
	}
	t.Cleanup(b.Stop)
	b.Start()
	b.port = b.server.Addr().(*net.TCPAddr).Port
	b.Address = net.JoinHostPort(b.host, strconv.Itoa(b.port))
	if b.URL = "nats://" + b.Address; o.TLS {
		b.URL = "tls://" + b.Address
	}
	return b
}

// Start starts a stopped server again, with what its store has.
func (b *Broker) Start() {
	b.t.Helper()
	b.mu.Lock()
	defer b.mu.Unlock()
	// Another test's connection may have the port for a moment.
	for deadline := time.Now().Add(time.Minute); b.server == nil; {
		o, err := server.ProcessConfigFile(b.file)
		if err != nil {
			b.t.Fatal(err)
		}
		o.Host, o.Port, o.NoLog, o.NoSigs, o.JetStream, o.StoreDir = b.host, b.port, true, true, true, b.dir
		o.TLSConfig, o.TLSTimeout, o.AuthTimeout = b.tls, 30, 30
		s, err := server.NewServer(o)
		if err != nil {
			b.t.Fatal(err)
		}
		if s.Start(); s.ReadyForConnections(5 * time.Second) {
			b.server = s
		} else if s.Shutdown(); time.Now().After(deadline) {
			b.t.Fatal("the NATS server did not start")
		}
	}
}

// Stop stops the server, if it runs.
func (b *Broker) Stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.server != nil {
		b.server.Shutdown()
		b.server.WaitForShutdown()
		b.server = nil
	}
}

// Wipe removes a stopped server's store.
func (b *Broker) Wipe() {
	b.t.Helper()
	if err := os.RemoveAll(b.dir); err != nil {
		b.t.Fatal(err)
	}
}

// Server is the running server, or nil.
func (b *Broker) Server() *server.Server {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.server
}

func certificate(t testing.TB, host string) (*tls.Config, string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.ParseIP(host)},
	}
	template.Subject.CommonName = "test broker"
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}},
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}
