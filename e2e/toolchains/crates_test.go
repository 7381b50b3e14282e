//go:build toolchains

package toolchains

import (
	"path/filepath"
	"strings"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// moreCrates are served besides seven. PACKAGE stands for the start of a manifest.
var moreCrates = map[string]files{
	"macros": {
		"Cargo.toml": "PACKAGE[lib]\nproc-macro = true\n",
		"src/lib.rs": `#[proc_macro] pub fn n(_: proc_macro::TokenStream) -> proc_macro::TokenStream { "7".parse().unwrap() }`,
	},
	// Its build script reads a file of the user's.
	"generated": {
		"Cargo.toml": "PACKAGE", "src/lib.rs": `pub const N: u8 = include!(concat!(env!("OUT_DIR"), "/n.rs"));`,
		"build.rs": `fn main() { let var = |name| std::env::var(name).unwrap(); std::fs::copy(var("HOME") + "/n", var("OUT_DIR") + "/n.rs").unwrap(); }`,
	},
	"located": {"Cargo.toml": "PACKAGE", "src/lib.rs": `pub const DIR: &str = env!("CARGO_MANIFEST_DIR");`},
	"extra":   {"Cargo.toml": "PACKAGE", "src/lib.rs": "pub const N: u8 = 7;"},
}

func TestWorkersBuildCratesOnceAndShareNoEdit(t *testing.T) {
	tc := toolchains["cargo"]
	tc.home = files{"n": "7", ".cargo/config.toml": strings.Replace(tc.home[".cargo/config.toml"], "target-dir = \"builds\"\n", "", 1)}
	tc.setup, tc.project = "", files{
		"Cargo.toml": tc.project["Cargo.toml"] + "macros = \"1\"\ngenerated = \"1\"\nlocated = \"1\"\n",
		"build.rs":   `fn main() { println!("cargo:rustc-env=N=7"); }`,
		"src/lib.rs": `#[test]
fn all() {
    assert_eq!((seven::N, macros::n!(), generated::N, env!("N")), (7, 7, 7, "7"));
    assert!(located::DIR.starts_with(env!("CARGO_HOME")));
}`,
	}
	r := tc.user(t, startRegistry(t))
	shell(r, "cargo generate-lockfile")
	r.Write(".gitignore", "") // so that the build could pass for work
	r.Commit("Lock the dependencies")
	r, count := logged(r, "rustc")
	r = r.With("RUSTC", filepath.Join(r.Home, "logged/rustc"))
	builds := func(want int, crates ...string) {
		t.Helper()
		for _, crate := range crates {
			rig.Equal(t, "builds of "+crate, count("--crate-name "+crate), want)
		}
	}
	does := func(command string) (rig.Result, string) {
		w := r.Actor(scripted.Bash(command), scripted.Say("done"), scripted.Say("it stands"))
		result := r.Troupe("run", w.Brief)
		return result, w.Last().LastResult()
	}

	const spoils = `sed -i s/7/8/ "$CARGO_HOME"/registry/src/*/seven-1.0.0/src/lib.rs && cargo clean -p seven && cargo test`
	for _, label := range []string{"a", "b"} {
		r.Spawn("--label", label, r.Actor(scripted.Write(label, "x"), scripted.Say("done")).Brief)
	}
	for _, label := range []string{"a", "b"} {
		rig.Lacks(t, r.Troupe("wait", label).Exits(0).Prints("changed: "+label+"\n").Stdout, "target")
	}
	builds(2, "seven", "macros", "generated") // once for both, and once for the checks

	_, output := does(spoils + "; rm -r target")
	rig.Contains(t, output, "test result: FAILED")
	result, output := does("cargo test -v && ls -A && cargo add extra && cargo test && echo all-passed")
	result.Exits(0).Prints("changed: Cargo.lock, Cargo.toml\n")
	for _, text := range []string{"Fresh seven", "Fresh macros", "Fresh generated", "Fresh located", "Compiling extra", "all-passed"} {
		rig.Contains(t, output, text)
	}
	rig.Lacks(t, output, ".troupe-crates")
	builds(3, "macros", "generated") // the checks' again, for the new lockfile

	does("true")
	r.Write(filepath.Join(r.Home, "n"), "8")
	_, output = does("cargo test")
	rig.Contains(t, output, `left: (7, 7, 8, "7")`)
	builds(4, "macros")
}
