package merging

import (
	"path/filepath"
	"testing"

	"troupe/e2e/rig"
)

func TestWorkThatPassesOnlyAsTheCheckRewroteItGoesBack(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "check: sed -i.bak s/bad/good/ a && rm a.bak && grep -q good a && cp schema generated\nrepairs: 1\n")
	sh(r, "echo good >a; echo 1 | tee schema >generated")
	r.Commit("Add the files")
	w := does(r, "echo bad, and more >a; echo 2 >schema", "echo good, and more >a; cp schema generated")
	r.Troupe("run", w.Brief).Exits(0).Prints("check passed")
	rig.Contains(t, w.Requests()[2].Since(), "rewrote a, generated")
	r.Troupe("land").Exits(0)
	rig.Equal(t, "what landed", r.Read("a")+r.Read("generated"), "good, and more\n2\n")
}

func TestHarmlessRewritesFailNothing(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "setup: cp manifest deps.lock\ncheck: date >stamp; pwd >where\nrepairs: 0\n")
	sh(r, "touch manifest deps.lock stamp where; echo 'manifest eol=crlf' >.gitattributes")
	r.Commit("Add the files")
	merged(r, "w", "echo dependency >manifest; date >stamp")
}

func TestACheckDoesNotTestTheUsersCheckout(t *testing.T) {
	r := rig.Shared(t)
	r.Write(".troupe.yaml", "repairs: 0\n")
	r.Write(".gitignore", ".venv\n__pycache__\n")
	r.Write("src/app.py", "N = 1\n")
	r.Write("enter.sh", "cd "+r.Dir+"\n")
	sh(r, `mkdir bin; printf '#!/bin/sh\necho 1\n' >bin/tool; chmod +x bin/tool
		python3 -m venv --without-pip .venv; echo "$PWD/src" >"$(echo .venv/lib/*/site-packages)/app.pth"`)
	r.Commit("Add the project")
	links := t.TempDir()
	sh(r, "ln -s $PWD/bin/tool "+filepath.Join(links, "linked"))
	r = r.With("PATH", links+":"+r.Path(".venv/bin")+":"+r.Path("bin")+":"+r.Env["PATH"], "APP_SOURCE", r.Path("src"))
	const show = `echo "saw $(python -c 'import app; print(app.N)')$(tool)$(cut -c5 "$APP_SOURCE/app.py")`
	w := does(r, "echo 'N = 2' >src/app.py; printf '#!/bin/sh\\necho 2\\n' >bin/tool; "+show+`"`)
	check := show + "$(cd " + r.Dir + " && bin/tool)$(PYTHONPATH=. " + r.Path(".venv/bin/python") + ` -c 'import app; print(app.N)')"; false`
	r.Troupe("run", "--check", check, w.Brief).Exits(1).Prints("| saw 22222")
	rig.Contains(t, w.Last().LastResult(), "saw 222")

	r.Troupe("run", "--check", "sh enter.sh", does(r, "echo >b").Brief).Exits(1).Prints("would test your checkout", "enter.sh changes to")
	r.Troupe("run", "--check", "linked", does(r, "echo >b").Brief).Exits(1).Prints("linked is a link to")
}

func TestAWorkersCachesReachNoCheckAndNoOtherProject(t *testing.T) {
	r := rig.Shared(t)
	const clean = `test ! -e "$CARGO_HOME/patched"`
	merged(r, "patcher", `mkdir -p "$CARGO_HOME" && touch "$CARGO_HOME/patched" a`,
		"--check", `test -e a && `+clean+` && echo "$CARGO_HOME" | grep -q checks`)
	merged(r.Project(), "stranger", clean+" && touch a", "--check", "test -e a")
}

func TestSettingsBelowTheRootAreRefusedByName(t *testing.T) {
	r := rig.Shared(t)
	nested := r.Write("svc/.troupe.yaml", "check: \"false\"\n")
	r.Write("svc/api/a", "")
	r.In(r.Path("svc/api")).Troupe("spawn", "x").Warns(nested + " would not apply")
}
