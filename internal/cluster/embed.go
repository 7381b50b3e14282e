package cluster

import (
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// Server is a broker in this process. It opens no port, and has a new password each time.
type Server struct {
	server *server.Server
	login  Login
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
	login.Dial = s.InProcessConn
	return &Server{s, login}, nil
}

// Login has Dial set. A node behind ssh gets User and Password, and its own Dial.
func (s *Server) Login() Login { return s.login }

// Close stops the server and ends its connections.
func (s *Server) Close() {
	s.server.Shutdown()
	s.server.WaitForShutdown()
}
