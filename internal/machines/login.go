package machines

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"troupe/internal/cluster"
	"troupe/internal/config"
	"troupe/internal/home"
	"troupe/internal/lazy"
)

// The files in TROUPE_HOME, where no worker can read, that go with a cluster.
const (
	CredentialsFile = "cluster.creds"
	authorityFile   = "cluster-ca.pem"
	maxLoginFile    = 1 << 20
)

var nkeySeed = lazy.Regexp(`^S[A-Z2-7]{57}$`)

// ClusterLogin has the credentials that were in the URL, or else those of the file.
func ClusterLogin(troupeHome home.Dir, url string, inURL config.Secret) (cluster.Login, error) {
	login := cluster.Login{URL: url}
	authority, err := readLines(troupeHome.Join(authorityFile))
	if err != nil {
		return login, err
	}
	login.CA = strings.Join(authority, "\n")
	file, lines := troupeHome.Join(CredentialsFile), []string{string(inURL)}
	if inURL == "" {
		if lines, err = readLines(file); err != nil {
			return login, err
		}
		target, err := home.Canonical(file)
		if hidden, _ := home.Canonical(string(troupeHome)); err == nil && !home.Contains(hidden, target) {
			return login, fmt.Errorf("%s links to %s, where workers may be able to read it; move that file in place of the link", file, target)
		}
	}
	seed := slices.IndexFunc(lines, nkeySeed().MatchString)
	switch whole := strings.Join(lines, "\n"); {
	case len(lines) == 0:
		return login, fmt.Errorf("%s needs credentials; put a .creds file, an nkey seed, or a line with user:password or a token in %s", url, file)
	case strings.Contains(whole, "BEGIN NATS USER JWT"):
		login.Creds = whole + "\n"
	case seed >= 0 && inURL == "":
		login.Creds = lines[seed]
	case len(lines) > 1:
		return login, fmt.Errorf("%s has %d lines, and is no .creds file or nkey seed; keep one line, with user:password or a token", file, len(lines))
	case strings.Contains(whole, ":"):
		login.User, login.Password, _ = strings.Cut(whole, ":")
	default:
		login.Token = whole
	}
	return login, nil
}

// readLines leaves out blank lines and comments. A file that is missing has none.
func readLines(file string) (lines []string, _ error) {
	info, err := os.Stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil || !info.Mode().IsRegular() || info.Size() > maxLoginFile {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a small text file; replace it with one, or remove it", file))
	}
	text, err := os.ReadFile(file)
	if err == nil {
		text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	}
	for _, line := range strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "# ") {
			lines = append(lines, line)
		}
	}
	return lines, err
}
