package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

const byteOrderMark = "\uFEFF"

// tomlFile is a file to be edited in one table, with every other byte kept.
type tomlFile struct {
	bom, newline string
	values       map[string]any
	statements   []statement
}

// statement is a table's header, a key with its value, a comment or a blank line.
type statement struct {
	text string
	// table is the one that it begins or is in.
	table  []string
	header bool
	key    string
}

func decodeTOML(text string) (map[string]any, error) {
	values := map[string]any{}
	err := toml.Unmarshal([]byte(strings.TrimPrefix(text, byteOrderMark)), &values)
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	return values, err
}

func parseTOML(text string) (f tomlFile, err error) {
	if f.values, err = decodeTOML(text); err != nil {
		return f, err
	}
	if rest, has := strings.CutPrefix(text, byteOrderMark); has {
		text, f.bom = rest, byteOrderMark
	}
	if f.newline = "\n"; strings.Contains(text, "\r\n") {
		f.newline = "\r\n"
	}
	var s statement
	for line := range strings.Lines(text) {
		s.text += line
		// A statement ends at the first line with which it is a document of its own.
		values, err := decodeTOML(s.text)
		if err != nil {
			continue
		}
		if s.header = strings.HasPrefix(strings.TrimSpace(s.text), "["); s.header {
			s.table = firstPath(values)
		} else if len(values) > 0 {
			s.key = firstPath(values)[0]
		}
		f.statements, s = append(f.statements, s), statement{table: s.table}
	}
	return f, nil
}

func firstPath(values map[string]any) []string {
	for key, value := range values {
		inner, _ := value.(map[string]any)
		return append([]string{key}, firstPath(inner)...)
	}
	return nil
}

func tableAt(values map[string]any, path []string) map[string]any {
	for _, name := range path {
		values, _ = values[name].(map[string]any)
	}
	return values
}

func (f tomlFile) table(path []string) map[string]any { return tableAt(f.values, path) }

// withSettings puts lines in a table in place of these keys. It adds the table if there is none.
func (f tomlFile) withSettings(path, keys, lines []string) (string, error) {
	added := strings.Join(lines, f.newline) + f.newline
	var text strings.Builder
	for _, s := range f.statements {
		own := slices.Equal(s.table, path)
		if !own || !slices.Contains(keys, s.key) {
			text.WriteString(s.text)
		}
		if own && s.header {
			text.WriteString(added)
		}
	}
	if f.table(path) == nil {
		if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
			text.WriteString(f.newline)
		}
		if text.Len() > 0 {
			text.WriteString(f.newline)
		}
		text.WriteString("[" + strings.Join(path, ".") + "]" + f.newline + added)
	}
	return f.checked(text.String(), path, true)
}

// withoutTable removes a table, those within it and the blank line before each. Comments stay.
func (f tomlFile) withoutTable(path []string) (string, error) {
	var kept []string
	for _, s := range f.statements {
		own := len(s.table) >= len(path) && slices.Equal(s.table[:len(path)], path)
		if !own || !s.header && s.key == "" {
			kept = append(kept, s.text)
		} else if last := len(kept) - 1; s.header && last >= 0 && strings.TrimSpace(kept[last]) == "" {
			kept = kept[:last]
		}
	}
	return f.checked(strings.Join(kept, ""), path, false)
}

// checked refuses an edit that the file's form has defeated, as when the table is written inline.
func (f tomlFile) checked(text string, path []string, present bool) (string, error) {
	edited, err := parseTOML(text)
	headed := slices.ContainsFunc(edited.statements, func(s statement) bool { return s.header && slices.Equal(s.table, path) })
	if err != nil || headed != present || (edited.table(path) != nil) != present {
		return "", fmt.Errorf("%s is written inline or with dotted keys; give each of its entries a [%[1]s.NAME] table, and try again", path[0])
	}
	return f.bom + text, nil
}
