package guard

import (
	"context"
	"path"
	"strings"
)

// NotTests are the files in which a change does something besides writing tests. globs name more files that count as tests.
func NotTests(ctx context.Context, repo Repo, base, head string, globs []string) (others []string, _ error) {
	changes, err := repo.Changes(ctx, base, head)
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		if !c.Submodule && (isTest(c.Path) || matchesAny(globs, c.Path)) {
			continue
		}
		if path.Ext(c.Path) == ".rs" && c.Old != "" && c.New != "" { // Rust keeps tests beside the code
			old, _, err := repo.File(ctx, base, c.Path)
			if err != nil {
				return nil, err
			}
			now, _, err := repo.File(ctx, head, c.Path)
			if err != nil {
				return nil, err
			} else if withoutRustTests(old) == withoutRustTests(now) {
				continue
			}
		}
		others = append(others, c.Path)
	}
	return others, nil
}

func withoutRustTests(source string) string {
	return strings.Join(strings.Fields(rustEntries().ReplaceAllString(source+"\n", "")), " ")
}
