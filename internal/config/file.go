package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"troupe/internal/home"
)

const (
	maxBytes = 64 << 10
	// maxEntries bounds keys, list items and brackets, and so nesting, for which the parser's cost is quadratic.
	maxEntries = 1000
)

// entry is a key as a file spells it, with the groups around it joined by dots.
type entry struct {
	name  string
	line  int
	value value
}

// RefuseNested is an error if dir, or a directory between it and the project's root, has settings, which Load would pass over.
func RefuseNested(projectRoot, dir string) error {
	for ; projectRoot != "" && dir != projectRoot && home.Contains(projectRoot, dir); dir = filepath.Dir(dir) {
		for _, name := range []string{ProjectFile, strings.TrimSuffix(ProjectFile, ".yaml") + ".yml"} {
			if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
				return fmt.Errorf("%s would not apply, since troupe reads settings only at the repository's root; move them to %s, "+
					"where a check can start with `cd`", filepath.Join(dir, name), filepath.Join(projectRoot, ProjectFile))
			}
		}
	}
	return nil
}

// entries returns what the file sets, in order.
func (s source) entries(known table) ([]entry, error) {
	text, err := s.read()
	if err != nil {
		return nil, err
	}
	tokens, err := s.tokenize(text)
	if err != nil {
		return nil, err
	}
	// apply finds duplicates, also those that differ in case or nesting.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, s.syntaxError(err)
	}
	var entries []entry
	for _, doc := range file.Docs {
		switch body := doc.Body.(type) {
		case nil, *ast.NullNode, *ast.DirectiveNode:
		case *ast.MappingNode:
			entries = append(entries, s.flatten(body, "", known)...)
		default:
			return nil, s.errorf(body.GetToken().Position.Line, `not a setting; write "key: value", with a space after the colon`)
		}
	}
	return entries, nil
}

func (s source) flatten(mapping *ast.MappingNode, prefix string, known table) []entry {
	var entries []entry
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken()
		name := prefix + strings.TrimSpace(key.Value)
		if nested, ok := pair.Value.(*ast.MappingNode); ok && len(known.under(name)) > 0 {
			entries = append(entries, s.flatten(nested, name+".", known)...)
		} else {
			entries = append(entries, entry{name, key.Position.Line, value{pair.Value, s}})
		}
	}
	return entries
}

// read returns the file's text, which is empty if there is no file.
func (s source) read() (string, error) {
	if s.text != "" {
		return s.text, nil
	}
	info, err := os.Stat(s.path)
	if errors.Is(err, fs.ErrNotExist) {
		if target, err := os.Readlink(s.path); err == nil {
			return "", fmt.Errorf("%s: links to %q, which does not exist; fix or remove the link", s.path, target)
		}
		// Passing over it would drop a check or a budget that the user believes is set.
		misnamed := strings.TrimSuffix(s.path, ".yaml") + ".yml"
		if _, err := os.Stat(misnamed); err == nil {
			return "", fmt.Errorf("%s: troupe reads only %s; rename it", misnamed, filepath.Base(s.path))
		}
		return "", nil
	} else if err != nil {
		return "", fmt.Errorf("cannot read the settings: %w", err)
	}
	if !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s: not a regular file; replace it with a YAML file, or remove it", s.path)
	}
	// O_NONBLOCK, in case a FIFO has taken the file's place since.
	f, err := os.OpenFile(s.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", fmt.Errorf("cannot read the settings: %w", err)
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, textunicode.BOMOverride(textunicode.UTF8.NewDecoder())), maxBytes+1))
	if err != nil {
		return "", fmt.Errorf("cannot read the settings: %w", err)
	}
	if len(text) > maxBytes {
		return "", fmt.Errorf("%s: larger than %d KiB; keep only troupe's settings in it", s.path, maxBytes>>10)
	}
	// The lexer counts a CRLF after a comment as two lines.
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), nil
}

// tokenize refuses the parts of YAML that settings have no use for, before the parser spends time on them.
func (s source) tokenize(text string) (token.Tokens, error) {
	tokens := lexer.Tokenize(text)
	entries := 0
	for _, t := range tokens {
		if strings.ContainsFunc(t.Value, isGarbled) && t.Type != token.CommentType {
			return nil, s.errorf(t.Position.Line, "has bytes that are not text; save the file as UTF-8")
		}
		switch t.Type {
		case token.StringType:
			if strings.ContainsRune(t.Value, '\u00a0') {
				return nil, s.errorf(t.Position.Line, "has a no-break space, as text copied from a web page often does; type a plain space")
			}
		case token.AnchorType, token.AliasType, token.MergeKeyType, token.TagType, token.MappingKeyType:
			return nil, s.errorf(t.Position.Line, "YAML anchors, aliases, tags and explicit keys are not supported; "+
				"write the value out, in quotes if it starts with &, *, ! or ?")
		case token.MappingValueType, token.SequenceEntryType, token.SequenceStartType, token.MappingStartType,
			token.CollectEntryType, token.DocumentHeaderType, token.DocumentEndType:
			if entries++; entries > maxEntries {
				return nil, s.errorf(t.Position.Line, "more than %d keys and list items; keep only troupe's settings here", maxEntries)
			}
		}
	}
	return withoutLaterMarkers(tokens), nil
}

// withoutLaterMarkers keeps only the first "---". The parser silently ignores all that follows an empty document.
func withoutLaterMarkers(tokens token.Tokens) token.Tokens {
	headers := 0
	return slices.DeleteFunc(tokens, func(t *token.Token) bool {
		if t.Type == token.DocumentHeaderType {
			headers++
			return headers > 1
		}
		return t.Type == token.DocumentEndType
	})
}

func isGarbled(r rune) bool {
	return r == unicode.ReplacementChar || unicode.IsControl(r) && !unicode.IsSpace(r)
}

// syntaxError leaves out the library's excerpt of the file, which could hold a secret.
func (s source) syntaxError(err error) error {
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return s.errorf(syntax.GetToken().Position.Line, `not valid YAML (%s); write "key: value", indent with spaces, `+
			"and close quotes and brackets", syntax.GetMessage())
	}
	return fmt.Errorf("%s: not valid YAML: %w", s.path, err)
}
