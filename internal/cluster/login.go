package cluster

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Login says how to reach a broker.
type Login struct {
	URL string // without credentials; several may be joined by commas
	// One of these is needed. Creds is the text of a .creds file or an nkey seed.
	User, Password, Token, Creds string
	CA                           string // PEM text, besides the system's roots
	// Dial, if set, takes the place of the network, and then no TLS is needed.
	Dial func() (net.Conn, error)
}

// randomPrefix marks a password that Embed made. It cannot be guessed, so its key needs no stretching.
const randomPrefix = "troupe-random-"

// credentials returns the option that logs in, the user's name in subjects, and the user's key.
func (l Login) credentials() (option nats.Option, user string, key []byte, err error) {
	var secret string
	rounds := 100_000
	switch {
	case l.Creds != "":
		text := []byte(strings.TrimSpace(strings.TrimPrefix(l.Creds, "\ufeff")) + "\n")
		pair, err := nkeys.ParseDecoratedUserNKey(text)
		if err != nil {
			return nil, "", nil, errors.New("the NATS credentials hold no user's seed: give a .creds file, or an nkey seed that begins with SU")
		}
		seed, _ := pair.Seed()
		user, _ = pair.PublicKey()
		option, secret, rounds = nats.Nkey(user, pair.Sign), string(seed), 1
		if jwt, _ := nkeys.ParseDecoratedJWT(text); strings.HasPrefix(jwt, "eyJ") {
			option = nats.UserJWT(func() (string, error) { return jwt, nil }, pair.Sign)
		}
	case l.User != "" && l.Password != "":
		option, user, secret = nats.UserInfo(l.User, l.Password), l.User, l.Password
	case l.Token != "":
		option, secret = nats.Token(l.Token), l.Token
	default:
		return nil, "", nil, errors.New("a NATS cluster needs credentials: give a user and a password, a token, or a .creds file")
	}
	if strings.HasPrefix(secret, randomPrefix) {
		rounds = 1
	}
	if key, err = pbkdf2.Key(sha256.New, secret, []byte("troupe cluster "+user), rounds, 32); err != nil {
		return nil, "", nil, err
	}
	if user == "" {
		return option, digest(key, "token"), key, nil
	}
	return option, digest(nil, user), key, nil
}

// transport returns the servers' URLs, and whether TLS is required.
func (l Login) transport() (urls string, secure bool, err error) {
	if l.Dial != nil {
		return "nats://embedded", false, nil
	}
	var all []string
	for text := range strings.SplitSeq(l.URL, ",") {
		if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		// The errors do not quote the URL, which may hold a secret.
		u, err := url.Parse(text)
		if strings.Contains(l.URL, "@") {
			return "", false, errors.New("the cluster's URL holds credentials: take them out, and give them separately")
		} else if err != nil || u.Hostname() == "" || u.Scheme != "nats" && u.Scheme != "tls" {
			return "", false, errors.New("the cluster's URL is not valid: write it as tls://HOST:PORT or nats://HOST:PORT")
		}
		secure = secure || u.Scheme == "tls" || !loopback(u.Hostname())
		all = append(all, u.Scheme+"://"+u.Host)
	}
	return strings.Join(all, ","), secure, nil
}

func (l Login) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if l.CA == "" {
		return config, nil
	}
	if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM([]byte(strings.TrimPrefix(l.CA, "\ufeff"))) {
		return nil, errors.New("the cluster's CA holds no certificate: give it in PEM form")
	}
	return config, nil
}

func loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// digest is a name for text that is safe in a subject, and tells nothing to one who lacks the key.
func digest(key []byte, text string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return hex.EncodeToString(mac.Sum(nil)[:12])
}

// sealer is AES-GCM with random nonces.
func sealer(key []byte) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}
