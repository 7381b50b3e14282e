package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	inlineSize = 128 << 10
	// partSize bounds what is in memory, what a retry repeats, and what a keep-alive waits behind.
	partSize  = 1 << 20
	objectTTL = time.Hour
)

// Object stands for some bytes in JSON. It holds a few itself, and otherwise names them in the object store, with their key and digest.
type Object struct {
	Data   []byte `json:"data,omitempty"`
	Name   string `json:"name,omitempty"`
	Parts  int    `json:"parts,omitempty"`
	Key    []byte `json:"key,omitempty"`
	Digest []byte `json:"digest,omitempty"`
}

func (o Object) part(i int) string { return fmt.Sprintf("%s-%d", o.Name, i) }

// Put stores all that r gives, for one Take within an hour.
func (l *Link) Put(ctx context.Context, r io.Reader) (Object, error) {
	part, err := io.ReadAll(io.LimitReader(r, partSize))
	if err != nil {
		return Object{}, err
	} else if len(part) <= inlineSize {
		return Object{Data: part}, nil
	}
	o, sum := Object{Name: rand.Text(), Key: make([]byte, 32)}, sha256.New()
	rand.Read(o.Key)
	aead, err := sealer(o.Key)
	for ; err == nil && len(part) > 0; o.Parts++ {
		sum.Write(part)
		meta := jetstream.ObjectMeta{Name: o.part(o.Parts), Opts: &jetstream.ObjectMetaOptions{ChunkSize: uint32(l.endpoint.conn.chunk.Load())}}
		sealed := aead.Seal(nil, nil, part, []byte(meta.Name))
		err = l.withBucket(ctx, func(ctx context.Context, bucket jetstream.ObjectStore) error {
			_, err := bucket.Put(ctx, meta, bytes.NewReader(sealed))
			return err
		})
		if err == nil {
			buffer := bytes.NewBuffer(part[:0])
			_, err = buffer.ReadFrom(io.LimitReader(r, partSize))
			part = buffer.Bytes()
		}
	}
	if err != nil {
		go l.endpoint.conn.remove(o)
		return Object{}, fmt.Errorf("store an object: %w", err)
	}
	o.Digest = sum.Sum(nil)
	return o, nil
}

// Take gives an object's bytes, which are verified before the first, and removes it from the store.
// One that the broker has lost is an ErrLost.
func (l *Link) Take(ctx context.Context, o Object) (io.ReadCloser, error) {
	if o.Name == "" {
		return io.NopCloser(bytes.NewReader(o.Data)), nil
	}
	spool, err := os.CreateTemp("", "troupe-object-")
	if err != nil {
		return nil, err
	}
	os.Remove(spool.Name())
	if err = l.fetch(ctx, o, spool); err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		spool.Close()
		return nil, fmt.Errorf("fetch an object: %w", err)
	}
	go l.endpoint.conn.remove(o)
	return spool, nil
}

func (l *Link) fetch(ctx context.Context, o Object, w io.Writer) error {
	aead, err := sealer(o.Key)
	if err != nil {
		return err
	}
	damaged, sum := errors.New("it was changed in the cluster's store"), sha256.New()
	for i := range o.Parts {
		var part []byte
		err := l.withBucket(ctx, func(ctx context.Context, bucket jetstream.ObjectStore) (err error) {
			part, err = bucket.GetBytes(ctx, o.part(i))
			return err
		})
		if err != nil {
			return err
		}
		if part, err = aead.Open(nil, nil, part, []byte(o.part(i))); err != nil {
			return damaged
		}
		if _, err := io.MultiWriter(w, sum).Write(part); err != nil {
			return err
		}
	}
	if !bytes.Equal(sum.Sum(nil), o.Digest) {
		return damaged
	}
	return nil
}

// withBucket repeats f for as long as a broker may take to come back, unless the link is lost.
func (l *Link) withBucket(ctx context.Context, f func(context.Context, jetstream.ObjectStore) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.ctx, func() {
		if err := l.Err(); errors.Is(err, ErrLost) {
			cancel(err)
		}
	})()
	c, patience := l.endpoint.conn, max(l.lease, 3*requestTimeout)
	for start, tries, missing := time.Now(), 1, 0; ; tries++ {
		try, stop := context.WithTimeout(ctx, patience)
		reconnected := c.reconnected.Next()
		go func() { // answers that were on their way will not come
			wait(try, reconnected)
			stop()
		}()
		bucket, err := c.openBucket(try)
		if err == nil {
			err = f(try, bucket)
		}
		if stop(); err == nil {
			return nil
		}
		c.bucket.Store(nil)
		if errors.Is(err, jetstream.ErrObjectNotFound) {
			missing++ // a replica may lag, so once is no proof
		}
		var refusal *jetstream.APIError
		switch spent := tries > 1 && time.Since(start) > patience; {
		case spent && errors.As(err, &refusal):
			return fmt.Errorf("%w: check the account's JetStream limits and the broker's disk", err)
		case spent || missing > 5 || c.Err() != nil:
			return fmt.Errorf("%w: %w", ErrLost, err)
		case !wait(ctx, time.After(retryDelay)):
			return context.Cause(ctx)
		}
	}
}

func (c *Conn) openBucket(ctx context.Context) (jetstream.ObjectStore, error) {
	if known := c.bucket.Load(); known != nil {
		return *known, nil
	}
	bucket, err := c.js.ObjectStore(ctx, c.name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = replicated(c, func(replicas int) (jetstream.ObjectStore, error) {
			return c.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: c.name, TTL: objectTTL, Replicas: replicas})
		})
	}
	if err == nil {
		c.bucket.Store(&bucket)
	}
	return bucket, err
}

// remove leaves to the bucket's TTL what it cannot delete.
func (c *Conn) remove(o Object) {
	bucket, err := c.openBucket(c.ctx)
	for i := 0; err == nil && i < o.Parts; i++ {
		err = bucket.Delete(c.ctx, o.part(i))
	}
}
