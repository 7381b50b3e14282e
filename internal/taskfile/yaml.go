package taskfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"troupe/internal/run"
	"troupe/internal/tools"
)

const (
	maxBytes = 4 << 20
	// The parser's cost is quadratic in nesting, and in the keys of one mapping.
	maxDepth  = 16
	maxTokens = 100 * maxTasks
)

func lineOf(node ast.Node) int {
	if mapping, ok := node.(*ast.MappingNode); ok && len(mapping.Values) > 0 {
		node = mapping.Values[0].Key
	}
	return node.GetToken().Position.Line
}

// items are those of the file's list, which may be under the key "tasks".
func (f file) items(content io.Reader) (items []ast.Node, _ error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(content, textunicode.BOMOverride(textunicode.UTF8.NewDecoder())), maxBytes+1))
	if err != nil {
		return nil, run.Errorf(run.InvalidRequest, "cannot read the tasks (%v); name a YAML file", err)
	} else if len(text) > maxBytes {
		return nil, run.Errorf(run.InvalidRequest, "%s: larger than %d MiB; put the bulk in files that the briefs name", f, maxBytes>>20)
	}
	// The lexer counts a CRLF after a comment as two lines.
	tokens, err := f.tokenize(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)))
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, f.errorf(syntax.GetToken().Position.Line, `not valid YAML (%s); indent with spaces, close quotes and brackets, `+
			`and put a text that has ": " in quotes or under "task: |"`, syntax.GetMessage())
	} else if err != nil {
		return nil, run.Errorf(run.InvalidRequest, "%s: not valid YAML: %v", f, err)
	}
	for _, doc := range parsed.Docs {
		body := doc.Body
		if m, ok := body.(*ast.MappingNode); ok && len(m.Values) > 0 && strings.EqualFold(strings.TrimSpace(m.Values[0].Key.GetToken().Value), "tasks") {
			if len(m.Values) > 1 {
				return nil, f.errorf(lineOf(m.Values[1].Key), `only "tasks" can be at the top; indent this key under its task`)
			}
			body = m.Values[0].Value
		}
		switch body := body.(type) {
		case nil, *ast.NullNode, *ast.DirectiveNode:
		case *ast.SequenceNode:
			items = append(items, body.Values...)
		default:
			return nil, f.errorf(lineOf(body), `not a list of tasks; start each with "- ", as in "- task: the brief"`)
		}
	}
	if len(items) == 0 {
		return nil, run.Errorf(run.InvalidRequest, `%s has no tasks; write "- task: the brief" for each`, f)
	}
	return items, nil
}

// tokenize refuses what YAML would read as something other than the text that was meant.
func (f file) tokenize(text string) (token.Tokens, error) {
	tokens, depth, headers := lexer.Tokenize(text), 0, 0
	for i, t := range tokens {
		line := t.Position.Line
		switch t.Type {
		case token.AnchorType, token.AliasType, token.MergeKeyType, token.TagType, token.MappingKeyType:
			return nil, f.errorf(line, "YAML anchors, aliases, tags and explicit keys are not supported; "+
				"write the value out, in quotes if it starts with &, *, ! or ?")
		case token.CommentType:
			if i > 0 && isCutShort(tokens[i-1], t) {
				return nil, f.errorf(line, "YAML would drop %.30q as a comment; put the text in quotes, or a space after the #", "#"+t.Value)
			}
			continue
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth--
		default:
		}
		switch {
		case t.Type == token.StringType && strings.Contains(t.Value, ":\u00a0") && (i == 0 || !isBlockHeader(tokens[i-1])):
			return nil, f.errorf(line, "has a no-break space after a colon, as text copied from a web page often does; type a plain space")
		case strings.ContainsFunc(t.Value, isGarbled):
			return nil, f.errorf(line, "has bytes that are not text; save the file as UTF-8")
		case depth > maxDepth || i > maxTokens || t.Type == token.SequenceEntryType && t.Position.Column > 8*maxDepth:
			return nil, f.errorf(line, "has more keys or more nesting than a list of %d tasks needs; split the file", maxTasks)
		}
	}
	// The parser silently ignores all that follows an empty document, so the file is made one.
	return slices.DeleteFunc(tokens, func(t *token.Token) bool {
		if t.Type == token.DocumentHeaderType {
			headers++
			return headers > 1
		}
		return t.Type == token.DocumentEndType
	}), nil
}

func isBlockHeader(t *token.Token) bool {
	return t.Type == token.LiteralType || t.Type == token.FoldedType
}

// isCutShort is true of a text such as "fix issue #12".
func isCutShort(before, comment *token.Token) bool {
	plain := before.Type == token.StringType || before.Type == token.MappingValueType && strings.IndexAny(comment.Value, "0123456789") == 0
	return plain && before.Position.Line == comment.Position.Line && strings.IndexFunc(comment.Value, unicode.IsSpace) != 0 && comment.Value != ""
}

func isGarbled(r rune) bool {
	return r == unicode.ReplacementChar || unicode.IsControl(r) && !unicode.IsSpace(r)
}

// valueOf is a key's value as the tool takes it. The key decides its type, so YAML's guesses (no, 010, 1.10) play no part.
func valueOf(node ast.Node, p tools.Param) (json.RawMessage, error) {
	var value any
	switch list, isList := node.(*ast.SequenceNode); {
	case node.Type() == ast.NullType:
		value = ""
	case p.Kind.Type() == "array":
		nodes, texts := []ast.Node{node}, []string{} // a lone item needs no brackets
		if isList {
			nodes = list.Values
		}
		for _, item := range nodes {
			text, err := textOf(item, p)
			if err != nil {
				return nil, err
			}
			texts = append(texts, text)
		}
		value = texts
	default:
		text, err := textOf(node, p)
		if err != nil {
			return nil, err
		}
		if value = text; p.Kind.Type() == "boolean" {
			if flag, known := map[string]bool{"true": true, "yes": true, "false": false, "no": false}[strings.ToLower(text)]; known {
				value = flag
			}
		}
	}
	raw, err := json.Marshal(value)
	if wanted, ok := p.Kind.Check(raw); err == nil && !ok && value != "" {
		err = fmt.Errorf("%.60s is not valid; write %s", raw, wanted)
	}
	return raw, err
}

func textOf(node ast.Node, p tools.Param) (string, error) {
	switch n := node.(type) {
	case *ast.LiteralNode:
		return strings.TrimSpace(n.Value.Value), nil
	case ast.ScalarNode:
		// Joined lines do a brief no harm, but two commands would become one, and the second could never fail.
		if p.Name != "task" && strings.Contains(strings.TrimSpace(n.GetToken().Origin), "\n") {
			return "", errors.New("YAML would join these lines into one; to keep them apart put | after the colon, and for one long line put > there")
		}
		return strings.TrimSpace(n.GetToken().Value), nil
	}
	return "", errors.New(`found a list or nested keys; put a text that has ": " or starts with [ or { in quotes, or under "|"`)
}
