// Package cluster joins a daemon and its nodes through NATS JetStream: who is there, the queues of jobs, links and objects.
// It knows nothing of runs or git.
package cluster

import (
	"context"
	"crypto/cipher"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"troupe/internal/notify"
)

var (
	// ErrLost ends a link that has been silent for a lease, or has missed a frame.
	ErrLost = errors.New("the link to the other machine was lost")
	// ErrGone means that a node has not been heard for a lease.
	ErrGone = errors.New("the machine is gone")
	// ErrNameTaken ends a node whose name another live node had first.
	ErrNameTaken = errors.New("another node has this name")

	// ErrClosed is in the error of whatever a Home was doing when it closed.
	ErrClosed = errors.New("the connection to the cluster is closed")
)

const (
	requestTimeout = 5 * time.Second
	retryDelay     = 200 * time.Millisecond
	// closeTimeout is how long last words may wait for a broker.
	closeTimeout = time.Second
)

// Conn is a connection that reconnects for good, with the subjects and the key of its user.
// A call of nc may block for seconds on a dead broker, so none is made under a lock or by what counts a lease.
type Conn struct {
	nc     *nats.Conn
	js     jetstream.JetStream
	ctx    context.Context
	giveUp context.CancelCauseFunc

	prefix string // of every subject
	name   string // of the stream and the bucket
	key    []byte // for digests
	aead   cipher.AEAD

	socket      atomic.Pointer[net.Conn]
	offline     atomic.Bool
	chunk       atomic.Int64 // the most data that one message carries
	reconnected notify.Signal
	bucket      atomic.Pointer[jetstream.ObjectStore]
}

type dialFunc func(network, address string) (net.Conn, error)

func (f dialFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }

// Connect fails at once, with cause and remedy, if the first connection does. ctx bounds only that one.
func Connect(ctx context.Context, login Login) (*Conn, error) {
	urls, secure, err := login.transport()
	if err != nil {
		return nil, err
	}
	config, err := login.tlsConfig()
	if err != nil {
		return nil, err
	}
	credentials, user, key, err := login.credentials()
	if err != nil {
		return nil, err
	}
	c := &Conn{prefix: "troupe." + user + ".", name: "TROUPE_" + user, key: []byte(digest(key, "names"))}
	if c.aead, err = sealer(key); err != nil {
		return nil, err
	}
	c.ctx, c.giveUp = context.WithCancelCause(context.Background())
	context.AfterFunc(c.ctx, c.closeSocket)
	stop := context.AfterFunc(ctx, func() { c.giveUp(ctx.Err()) })
	err = c.connect(urls, credentials, func(o *nats.Options) error {
		o.Secure, o.TLSConfig, o.SkipHostLookup = secure, config, true
		o.CustomDialer = dialFunc(func(_, address string) (net.Conn, error) { return c.dial(login, secure, address) })
		return nil
	})
	if !stop() {
		c.giveUp(ctx.Err())
	}
	if err != nil || c.Err() != nil {
		c.giveUp(err)
		return nil, fmt.Errorf("join %s: %w", urls, c.Err())
	}
	return c, nil
}

func (c *Conn) connect(urls string, options ...nats.Option) (err error) {
	c.nc, err = nats.Connect(urls, append(options,
		nats.Name("troupe"), nats.CustomInboxPrefix(c.prefix+"inbox"), nats.Timeout(requestTimeout),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryDelay), nats.ReconnectJitter(retryDelay, retryDelay),
		nats.PingInterval(3*time.Second), nats.MaxPingsOutstanding(3),
		nats.FlusherTimeout(3*requestTimeout), nats.ReconnectOnFlusherError(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if c.offline.Store(true); c.ctx.Err() == nil {
				slog.Warn("lost the broker; reconnecting", "error", err)
			}
		}),
		nats.ReconnectHandler(c.connected),
		nats.ClosedHandler(func(nc *nats.Conn) { c.giveUp(explain(nc.LastError())) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			if errors.Is(err, nats.ErrPermissionViolation) {
				c.giveUp(fmt.Errorf("%w: let the NATS user publish to %[2]s>, $JS.> and $O.%[3]s.>, and subscribe to %[2]s>", err, c.prefix, c.name))
			}
		}))...)
	if err != nil {
		return explain(err)
	}
	context.AfterFunc(c.ctx, c.nc.Close)
	c.connected(c.nc)
	if c.js, err = jetstream.New(c.nc); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, requestTimeout)
	defer cancel()
	// Any other failure may be an election, which the callers wait out.
	if _, err = c.js.AccountInfo(ctx); errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return errors.New("the cluster has no JetStream for this user: enable it on the servers and for the account")
	}
	return nil
}

func (c *Conn) dial(login Login, secure bool, address string) (socket net.Conn, err error) {
	switch host, _, _ := net.SplitHostPort(address); {
	case login.Dial != nil:
		if socket, err = login.Dial(); err != nil {
			return nil, err
		}
		socket = &struct{ net.Conn }{socket} // nats.go compares connections, which panics for some structs
	case !secure && !loopback(host):
		err = fmt.Errorf("the cluster advertises %s, which needs TLS: use a tls:// URL", address)
	default:
		socket, err = (&net.Dialer{Timeout: requestTimeout}).DialContext(c.ctx, "tcp", address)
	}
	if err == nil {
		if c.socket.Store(&socket); c.ctx.Err() != nil {
			c.closeSocket()
		}
	}
	return socket, err
}

// closeSocket frees the calls that are blocked on a dead broker.
func (c *Conn) closeSocket() {
	if socket := c.socket.Load(); socket != nil {
		(*socket).Close()
	}
}

func (c *Conn) connected(nc *nats.Conn) {
	if !nc.AuthRequired() && nc.IsConnected() {
		c.giveUp(errors.New("the NATS server lets anyone in: make it require credentials"))
	}
	c.chunk.Store(min(max(nc.MaxPayload()-1024, 512), 128<<10))
	if c.offline.Swap(false) {
		slog.Info("reconnected to the broker")
	}
	c.reconnected.Fire()
}

// explain adds the remedy to an error of connecting.
func explain(err error) error {
	var unverified *tls.CertificateVerificationError
	switch {
	case err == nil:
		return ErrClosed
	case errors.Is(err, nats.ErrSecureConnWanted):
		return errors.New("the NATS server has no TLS, which is required beyond loopback: give it a certificate")
	case errors.As(err, &unverified):
		return fmt.Errorf("%w: give the CA that signed the server's certificate as TROUPE_HOME/cluster-ca.pem, and use a name that it has", err)
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return fmt.Errorf("the NATS server refused the credentials (%w): check them, or get new ones", err)
	}
	return fmt.Errorf("%w: check the URL, and that the NATS server is running", err)
}

// Close sends what is still buffered, if the broker takes it soon.
func (c *Conn) Close() {
	if !c.offline.Load() && c.ctx.Err() == nil {
		briefly(func() { _ = c.nc.FlushTimeout(closeTimeout) })
	}
	c.giveUp(ErrClosed)
	c.closeSocket()
}

// Done closes, and Err says why, if the connection is given up for good, as when its credentials are refused.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err is nil until Done closes.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// briefly waits for f, but for no longer than closeTimeout.
func briefly(f func()) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	go func() {
		defer cancel()
		f()
	}()
	<-ctx.Done()
}

// replicated creates something with three replicas where the cluster allows, and otherwise with one.
func replicated[T any](c *Conn, create func(replicas int) (T, error)) (T, error) {
	if c.nc.ConnectedClusterName() != "" {
		var refusal *jetstream.APIError
		if made, err := create(3); !errors.As(err, &refusal) {
			return made, err
		}
	}
	return create(1)
}
