package demo

// project is a small library in bash, which every machine that runs workers has.
var project = map[string]string{
	"README.md":     readme,
	"lib/shout.sh":  "shout() { tr a-z A-Z <<<\"$1\"; }\n",
	"test/shout.sh": `is "$(shout hello)" HELLO` + "\n",
	"check": `#!/usr/bin/env bash
# Runs the named tests, or all of them.
is() { [ "$1" = "$2" ] || { echo "FAIL $name: got '$1', want '$2'"; exit 1; }; }
[ $# -gt 0 ] || set -- test/*.sh
for name; do
	name=$(basename "$name" .sh)
	. "lib/$name.sh" && . "test/$name.sh" || exit
	echo "ok $name"
done
`,
}

const readme = "# textkit\n\nSmall text helpers for shell scripts.\n\n- `shout` puts a text in capitals.\n"
