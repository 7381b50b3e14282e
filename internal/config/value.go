package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"troupe/internal/home"
	"troupe/internal/lazy"
	"troupe/internal/run"
)

// maxDuration stays below 2^31 ms, past which a timer in Node fires at once.
const maxDuration = 24 * 24 * time.Hour

// value is what a file gives for a key. The key decides its type, so YAML's guesses (off, 010, ~) play no part.
type value struct {
	node ast.Node
	from source
}

// itemError is a fault in one item of a list, which has a line of its own.
type itemError struct {
	error
	line int
}

func lineOf(err error, keyLine int) int {
	if item, ok := errors.AsType[itemError](err); ok {
		return item.line
	}
	return keyLine
}

func (v value) isBlank() bool { return v.node.Type() == ast.NullType }

// text returns a scalar as it was written. Anything else is an error that says what is wanted.
func (v value) text(want string) (string, error) {
	switch n := v.node.(type) {
	case *ast.LiteralNode:
		return strings.TrimSpace(n.Value.Value), nil
	case ast.ScalarNode:
		if foldsCommands(n.GetToken()) {
			return "", errors.New("YAML would join these lines into one; for a command on each line put | after the colon, " +
				"and for one long line put > there")
		}
		return strings.TrimSpace(n.GetToken().Value), nil
	case *ast.SequenceNode:
		return "", fmt.Errorf("found a list; write %s", want)
	default:
		return "", fmt.Errorf("found nested keys; write %s", want)
	}
}

// continued matches a line break that plainly lies within one command: beside an operator, before an option, or escaped.
var continued = lazy.Regexp(`(&&|\|)\s*\n\s*|\s*\n\s*(&&|\||-)|\\\n`)

// foldsCommands reports whether a scalar has lines that its writer may have meant to stay apart.
func foldsCommands(t *token.Token) bool {
	written := strings.TrimSpace(t.Origin)
	if t.Type == token.StringType {
		written = strings.ReplaceAll(written, "\\\n", "\n") // only in quotes does a backslash join lines
	}
	return strings.Contains(continued().ReplaceAllString(written, " "), "\n")
}

// scalar stores what parse makes of the value's text, if it accepts it.
func scalar[T any](v value, into *T, want string, parse func(string) (T, bool)) error {
	text, err := v.text(want)
	if err != nil {
		return err
	}
	parsed, ok := parse(text)
	if !ok {
		return fmt.Errorf("%.60q is not valid; write %s", text, want)
	}
	*into = parsed
	return nil
}

func (v value) integer(into *int, least int) error {
	return scalar(v, into, fmt.Sprintf("a whole number, %d or more", least), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && n >= least
	})
}

func (v value) duration(into *time.Duration) error { return v.durationFrom(into, time.Millisecond) }

func (v value) durationFrom(into *time.Duration, least time.Duration) error {
	want := fmt.Sprintf("a time with its unit, such as 90s, 30m or 2h, from %s to %.0fh", least, maxDuration.Hours())
	return scalar(v, into, want, func(text string) (time.Duration, bool) {
		d, err := time.ParseDuration(strings.ToLower(text))
		return d, err == nil && d >= least && d <= maxDuration
	})
}

// either reads one of two words.
func (v value) either(into *bool, ifTrue, ifFalse string) error {
	return scalar(v, into, ifTrue+" or "+ifFalse, func(text string) (bool, bool) {
		isTrue := strings.EqualFold(text, ifTrue)
		return isTrue, isTrue || strings.EqualFold(text, ifFalse)
	})
}

func (v value) model(into *string) error {
	spec, err := v.text("<provider>/<model>[:<effort>]")
	if err != nil {
		return err
	}
	if _, err := run.ParseModel(spec); err != nil {
		return err
	}
	*into = spec
	return nil
}

func (v value) modelOrOff(into *string) error {
	if text, _ := v.text(""); strings.EqualFold(text, run.Off) {
		*into = ""
		return nil
	}
	return v.model(into)
}

func (v value) models(into *[]string) error {
	err := v.list(into, func(item value) (spec string, _ error) {
		err := item.modelOrOff(&spec)
		return spec, err
	})
	*into = slices.DeleteFunc(*into, func(spec string) bool { return spec == "" })
	return err
}

// list reads each item of a list. A lone item needs no brackets.
func (v value) list(into *[]string, read func(value) (string, error)) error {
	nodes := []ast.Node{v.node}
	if sequence, ok := v.node.(*ast.SequenceNode); ok {
		nodes = sequence.Values
	}
	var items []string
	for _, node := range nodes {
		item, err := read(value{node, v.from})
		if err != nil {
			return itemError{err, node.GetToken().Position.Line}
		}
		items = append(items, item)
	}
	*into = items
	return nil
}

var variableName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (v value) variableName() (string, error) {
	const want = "only the names of variables, such as [NPM_TOKEN, GH_TOKEN]"
	name, err := v.text(want)
	if err != nil {
		return "", err
	}
	if v.isBlank() || !variableName().MatchString(name) {
		// The item is not quoted: it may be NAME=secret.
		return "", errors.New("this item is not a name; write " + want)
	}
	return name, nil
}

func (v value) readablePath() (string, error) {
	return v.absolutePath("a path that starts with / or ~/")
}

func (v value) absolutePath(want string) (string, error) {
	dir, err := v.text(want)
	if err != nil {
		return "", err
	}
	if dir == "~" || strings.HasPrefix(dir, "~/") {
		user, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("cannot expand ~ (%w); write the whole path", err)
		}
		dir = user + dir[1:]
	}
	if !filepath.IsAbs(dir) {
		return "", fmt.Errorf("%.200q is not absolute; write %s", dir, want)
	}
	return filepath.Clean(dir), nil
}

func (v value) writableDir() (string, error) {
	dir, err := v.absolutePath("a directory that starts with / or ~/")
	if err != nil {
		return "", err
	}
	// A client proves that it is not a worker by writing under troupe's home.
	granted, state := resolve(dir), resolve(v.from.troupeHome)
	if home.Contains(granted, state) || home.Contains(state, granted) {
		return "", fmt.Errorf("%.200q would let workers write troupe's own state in %s; name a directory apart from it", dir, v.from.troupeHome)
	}
	return dir, nil
}

// resolve follows the symbolic links in as much of path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}
