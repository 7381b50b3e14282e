package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// nameTimeout is how long a node waits for a namesake's answer. The server says at once if nobody listens.
const nameTimeout = time.Second

// CheckName allows letters, digits, - and _, and not "local".
func CheckName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	if name == "" || len(name) > 64 || name[0] == '-' || strings.Trim(name, allowed) != "" {
		return fmt.Errorf("%q cannot name a machine: use up to 64 letters, digits, - and _, and do not begin with -", name)
	} else if strings.EqualFold(name, "local") {
		return fmt.Errorf("%q is the daemon's own machine: choose another name", name)
	}
	return nil
}

// takeName fails if a live node has the name. Two may still begin at once, or on the two sides of a partition,
// so each goes on asking, and the younger calls fail.
func (n *node) takeName(fail func(error)) error {
	subject, aead := "name."+digest(n.conn.key, n.Name), n.conn.aead
	born := fmt.Sprintf("%020d %s", time.Now().UnixNano(), n.address)
	namesake := func() (born string) {
		ctx, cancel := context.WithTimeout(n.serving, nameTimeout)
		defer cancel()
		challenge := []byte(n.address + rand.Text())
		answer, err := n.conn.nc.RequestWithContext(ctx, n.conn.prefix+subject, challenge)
		if err != nil {
			return ""
		}
		plain, _ := aead.Open(nil, nil, answer.Data, append([]byte(subject), challenge...))
		return string(plain)
	}
	if namesake() != "" {
		return n.nameTaken()
	}
	err := n.subscribe(subject, func(m *nats.Msg) {
		if !strings.HasPrefix(string(m.Data), n.address) && n.serving.Err() == nil {
			_ = m.Respond(aead.Seal(nil, nil, []byte(born), append([]byte(subject), m.Data...)))
		}
	})
	go func() {
		for cmp.Or(namesake(), born) >= born {
			if !wait(n.serving, time.After(nameTimeout)) {
				return
			}
		}
		fail(n.nameTaken())
	}()
	return err
}

func (n *node) nameTaken() error {
	return fmt.Errorf("%w: stop the other %s, or give this one another name", ErrNameTaken, n.Name)
}
