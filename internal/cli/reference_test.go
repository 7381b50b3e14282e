package cli

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"troupe/internal/config"
	"troupe/internal/tools"
)

const reference = "docs/reference.md"

// commands are those that a user is shown.
func commands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			all = append(all, commands(sub)...)
		}
	}
	return all
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func set(words []string) string { return strings.Join(slices.Sorted(slices.Values(words)), " ") }

// compare checks a page's table with this heading against the code. The patterns pick the names
// from a row's first cell, and from its second what the code has for those names.
func compare(t *testing.T, page, heading, names, details string, code map[string][]string) {
	t.Helper()
	_, rest, _ := strings.Cut(read(t, "../../"+page), "\n"+heading)
	rest, _, _ = strings.Cut(rest, "\n\n")
	for _, row := range captures(`(?m)^\| (`+"`"+`.*)$`, rest) {
		cells := strings.Split(strings.ReplaceAll(row, `\|`, "/"), "|")
		for _, name := range captures(names, cells[0]) {
			want, exists := code[name]
			if got := set(captures(details, cells[1])); !exists {
				t.Errorf("%s has %q twice, or the code lacks it", page, name)
			} else if got != set(want) {
				t.Errorf("%s gives %s [%s], and the code [%s]", page, name, got, set(want))
			}
			delete(code, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(code)) {
		t.Errorf("%s lacks %s %v in the table that begins %q", page, name, code[name], heading)
	}
}

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	code := map[string][]string{}
	for _, cmd := range commands(newRoot(&app{})) {
		// One that only groups others is described by them.
		if cmd.HasSubCommands() && (!cmd.HasParent() || strings.Contains(cmd.Use, " ") && !strings.Contains(cmd.Use, "[")) {
			continue
		}
		var flags []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { flags = append(flags, flag.Name) })
		code[cmd.CommandPath()] = flags
	}
	compare(t, reference, "| Command | Flags |", "`(troupe(?: [a-z]+)+)", "`--([a-z-]+)", code)
}

func TestTheReferenceHasEveryToolAndParameter(t *testing.T) {
	code := map[string][]string{}
	for _, tool := range tools.All {
		var params []string
		for _, p := range tool.Params {
			if !p.Required || p.Unless != "" {
				p.Name += "?"
			}
			params = append(params, p.Name)
		}
		code[tool.Name] = params
	}
	compare(t, reference, "| Tool | Parameters |", "`(\\w+)`", "`([\\w?]+)`", code)
}

func TestTheReferenceHasEveryErrorCode(t *testing.T) {
	code := map[string][]string{}
	for _, name := range captures(`\bCode += "(\w+)"`, read(t, "../run/error.go")) {
		code[name] = nil
	}
	compare(t, reference, "| Code | When |", "`(\\w+)`", "^$()", code)
}

func TestTheReferenceHasEverySettingAndWhetherAProjectMaySetIt(t *testing.T) {
	code, team, project := map[string][]string{}, map[string][]string{}, t.TempDir()
	for _, key := range config.Keys() {
		if err := os.WriteFile(filepath.Join(project, config.ProjectFile), []byte(key+": x"), 0o600); err != nil {
			t.Fatal(err)
		}
		// Auto-team's keys have one row here, and a table on their own page.
		if within, isTeams := strings.CutPrefix(key, "team."); isTeams {
			name, weight, _ := strings.Cut(within, ".")
			key, team[name] = "team", append(team[name], strings.Fields(weight)...)
		}
		code[key] = []string{"P"}
		if _, err := config.Load(t.TempDir(), project); err != nil && strings.Contains(err.Error(), "a project may not set this") {
			code[key] = nil
		}
	}
	compare(t, reference, "| Key | P |", "`([\\w.]+)`", "(P)", code)
	compare(t, "docs/auto-team.md", "| Key | Default |", "`(\\w+)`", "`(\\w+)` \\d", team)
}

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	const word = `"[^"]*"|'[^']*'|[^\s"'<>|&#)]+`
	for _, cmd := range commands(newRoot(&app{})) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example of itself", cmd.CommandPath())
		}
		for _, example := range captures(`(?m)(?:^ *|&& |\| |-- |\()troupe((?: +(?:`+word+`))+)`, cmd.Example) {
			named, args, err := newRoot(&app{}).Find(captures("("+word+")", example))
			if err == nil {
				err = named.ParseFlags(args)
			}
			if err == nil {
				err = named.ValidateArgs(named.Flags().Args())
			}
			if err != nil {
				t.Errorf("the example `troupe%s` does not parse: %v", example, err)
			}
		}
	}
}
