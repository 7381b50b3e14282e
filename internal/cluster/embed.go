package cluster

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Server is a broker in this process. It opens no port, and has a new password each time.
type Server struct {
	server *server.Server
	login  Login
	hangUp context.CancelFunc
}

// pipe is a client's end of a connection to a Server, which closes it at the latest when it stops.
type pipe struct {
	net.Conn
	forget func() bool
}

func (p pipe) Close() error {
	p.forget()
	return p.Conn.Close()
}

// Embed starts a Server. dir is emptied: nothing in a broker need last.
func Embed(dir string) (*Server, error) {
	if err := os.RemoveAll(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	login := Login{User: "troupe", Password: randomPrefix + rand.Text()}
	s, err := server.NewServer(&server.Options{
		DontListen: true, NoSigs: true, NoLog: true, JetStream: true, StoreDir: dir,
		Username: login.User, Password: login.Password,
		// The defaults suit a data centre, and these clients are behind ssh.
		AuthTimeout: 30, WriteDeadline: time.Minute,
	})
	if err != nil {
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	}
	s.Start()
	if !s.JetStreamEnabled() || !s.ReadyForConnections(requestTimeout) {
		s.Shutdown()
		return nil, fmt.Errorf("the embedded NATS server did not start: check that %s is writable and its disk has room", dir)
	}
	running, hangUp := context.WithCancel(context.Background())
	login.Dial = func() (net.Conn, error) {
		conn, err := s.InProcessConn()
		if err != nil {
			return nil, err
		}
		return pipe{conn, context.AfterFunc(running, func() { conn.Close() })}, nil
	}
	return &Server{s, login, hangUp}, nil
}

// Login has Dial set. A node behind ssh gets User and Password, and its own Dial.
func (s *Server) Login() Login { return s.login }

// Close stops the server and ends its connections.
func (s *Server) Close() {
	defer s.hangUp()
	defer time.AfterFunc(closeTimeout, s.hangUp).Stop() // the server would wait for a client that has stopped reading
	s.server.Shutdown()
	s.server.WaitForShutdown()
}
