package install

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"troupe/internal/lazy"
)

const (
	pluginID   = "auto-team"
	loaderFile = "troupe-auto-team.mjs"
	rowComment = "# Added by `troupe install dsh`, and removed by `troupe uninstall dsh`. A `config:` under `name` takes the keys of `team`."
	flowRow    = `{"insert": [{"id": "` + pluginID + `", "name": "./` + loaderFile + `"}]}`
	bom        = "\uFEFF"
)

var (
	blockRow = []string{rowComment, "- insert:", "    - id: " + pluginID, "      name: ./" + loaderFile}
	// emptyList is the line that a new profile has. DSH refuses a file with no list, and a row after this one.
	emptyList = lazy.Regexp(`^\s*\[\s*\][ \t]*`)
	lineEnd   = lazy.Regexp(`\r\n|\r|\n`)
	noContent = lazy.Regexp(`^\s*(#.*)?$`)

	errUnusualLayout = errors.New("its layout is one that troupe cannot edit safely")
)

// patchText is a DSH patch file. It is edited by the line, so that comments, tags and line endings stay as they are.
type patchText struct {
	prefix, newline string
	lines           []string
	// rows is nil if the file has no list.
	rows *ast.SequenceNode
}

func parsePatch(text string) (patchText, error) {
	var p patchText
	if rest, ok := strings.CutPrefix(text, bom); ok {
		p.prefix, text = bom, rest
	}
	p.newline, text = cmp.Or(lineEnd().FindString(text), "\n"), lineEnd().ReplaceAllString(text, "\n")
	if text != "" {
		p.lines = strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	}
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil {
		// The rest of the message is an excerpt of the file, which could hold a key.
		return p, errors.New("it is not valid YAML: " + strings.SplitN(err.Error(), "\n", 2)[0])
	}
	for _, doc := range file.Docs {
		rows, isList := doc.Body.(*ast.SequenceNode)
		if doc.Body != nil && (!isList || p.rows != nil) {
			return p, errors.New("it is not one YAML list")
		} else if isList {
			p.rows = rows
		}
	}
	return p, nil
}

func (p patchText) count() int {
	if p.rows == nil {
		return 0
	}
	return len(p.rows.Values)
}

func field(node ast.Node, name string) ast.Node {
	if mapping, ok := node.(*ast.MappingNode); ok {
		for _, pair := range mapping.Values {
			if pair.Key.GetToken().Value == name {
				return pair.Value
			}
		}
	}
	return nil
}

func scalarOf(node ast.Node, name string) string {
	if value := field(node, name); value != nil {
		return value.GetToken().Value
	}
	return ""
}

// find is the list and the place in it of what inserts auto-team, and the plugin that it names.
func (p patchText) find() (list *ast.SequenceNode, at int, plugin string) {
	for i := range p.count() {
		inserts, _ := field(p.rows.Values[i], "insert").(*ast.SequenceNode)
		if inserts == nil {
			continue
		}
		for j, entry := range inserts.Values {
			switch {
			case scalarOf(entry, "id") != pluginID:
			case len(inserts.Values) == 1:
				return p.rows, i, scalarOf(entry, "name")
			default:
				return inserts, j, scalarOf(entry, "name")
			}
		}
	}
	return nil, 0, ""
}

func (p patchText) withRow() (string, error) {
	lines := slices.Clone(p.lines)
	switch {
	case p.rows == nil:
		lines = append(lines, blockRow...)
	case !p.rows.IsFlowStyle:
		for _, line := range blockRow {
			lines = append(lines, strings.Repeat(" ", p.rows.Start.Position.Column-1)+line)
		}
	case p.count() == 0 && emptyList().MatchString(lines[p.rows.Start.Position.Line-1]):
		at := p.rows.Start.Position.Line - 1
		if lines[at] = emptyList().ReplaceAllString(lines[at], ""); lines[at] == "" {
			lines = slices.Delete(lines, at, at+1)
		}
		lines = append(lines, blockRow...)
	default:
		at := p.rows.Start.Position.Line - 1
		lines[at] = strings.Replace(lines[at], "[", "["+flowRow+", ", 1)
	}
	return p.checked(lines, p.count()+1, true)
}

func (p patchText) withoutRow() (string, error) {
	list, at, _ := p.find()
	lines, want := slices.Clone(p.lines), p.count()
	if list == p.rows {
		want--
	}
	if list.IsFlowStyle {
		return p.checked(strings.Split(strings.Replace(strings.Join(lines, "\n"), flowRow+", ", "", 1), "\n"), want, false)
	}
	// The item runs from its dash to its last line that is indented further.
	dash := list.Entries[at].Start.Position
	end := dash.Line
	for i := dash.Line; i < len(lines); i++ {
		if noContent().MatchString(lines[i]) {
			continue
		}
		if len(lines[i])-len(strings.TrimLeft(lines[i], " ")) < dash.Column {
			break
		}
		end = i + 1
	}
	lines = slices.DeleteFunc(slices.Delete(lines, dash.Line-1, end), func(line string) bool { return strings.TrimSpace(line) == rowComment })
	if want == 0 {
		lines = append(lines, "[]")
	}
	return p.checked(lines, want, false)
}

// checked reads an edit back, since a mistake here would keep DSH from starting.
func (p patchText) checked(lines []string, rows int, hasOurs bool) (string, error) {
	text := p.prefix + strings.Join(lines, p.newline) + p.newline
	edited, err := parsePatch(text)
	if list, _, _ := edited.find(); err != nil || edited.rows == nil || edited.count() != rows || (list != nil) != hasOurs {
		return "", errUnusualLayout
	}
	return text, nil
}
