//go:build slow

package merging

import (
	"testing"

	"troupe/e2e/rig"
)

func TestRemedyOfARefusedLanding(t *testing.T) {
	const merging = "git checkout -qb side; echo >side; git add side; git commit -qm Side; git checkout -q main; git merge -q --no-ff --no-commit side"
	for name, c := range map[string]struct{ cause, says, remedy, flag string }{
		"finish":  {merging, "finish or abort it", "git commit -qm Merged", ""},
		"abort":   {merging, "finish or abort it", "git merge --abort", ""},
		"switch":  {"git checkout -qb side", "switch back", "git checkout -q main", ""},
		"restore": {"git checkout -q --detach; git branch -qD main", "restore it with its commits", "git checkout -qb main", ""},
		"commit":  {"sed -i.old 1s/1/mine/ f", "commit, stash or move that", "git commit -qam Mine", ""},
		"stash":   {"sed -i.old 1s/1/mine/ f", "commit, stash or move that", "git stash -q", ""},
		"move":    {"echo mine >new", "commit, stash or move that", "mv new mine", ""},
		"unstage": {"echo >other; git add other", "commit or unstage that", "git reset -q", "--squash"},
		"fix":     {"touch .git/index.lock", "fix that and land again", "rm .git/index.lock", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.Shared(t)
			sh(r, "seq 20 >f; git add f; git commit -qm Lines")
			merged(r, "w", "echo theirs >>f; echo theirs >new")
			land := []string{"land"}
			if c.flag != "" {
				land = append(land, c.flag)
			}
			sh(r, c.cause)
			r.Troupe(land...).Exits(1).Prints("land_refused", c.says)
			sh(r, c.remedy)
			r.Troupe(land...).Exits(0).Prints("worker: w")
			rig.Contains(t, r.Read("f"), "theirs")
		})
	}
}
