package install

import (
	"strings"
	"testing"
)

func edit(t *testing.T, text string, change func(patchText) (string, error)) string {
	t.Helper()
	patch, err := parsePatch(text)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	edited, err := change(patch)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return edited
}

func TestUninstallRestoresEveryByte(t *testing.T) {
	const rows = "# mine\n- id: tools # why\n  config:\n    mode: !!js process.env.MODE\n    text: |\n      - id: auto-team\n\n# the end\n"
	for _, text := range []string{
		"# Your patch layer\n[]\n", "[]\n", rows, "---\n" + rows, bom + strings.ReplaceAll(rows, "\n", "\r\n"), bom + "[]\r\n",
		strings.ReplaceAll(rows, "\n", "\r"),
		"  - id: a\n    disabled: true\n", "[{\"id\": \"a\"},\n {\"id\": \"b\"}]\n", "- id: auto-team\n  config: {threshold: 1}\n",
	} {
		if got := edit(t, edit(t, text, patchText.withRow), patchText.withoutRow); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

func TestUninstallAfterTheUserHasEdited(t *testing.T) {
	const ours = "    - id: auto-team\n      name: ./troupe-auto-team.mjs\n      config:\n\n# low\n        threshold: 0.1\n"
	const theirs = "    - {id: other, name: x}\n"
	for text, want := range map[string]string{
		"- insert:\n" + ours + "# next\n- id: a\n":  "# next\n- id: a\n",
		"- insert:\n" + ours + theirs:               "- insert:\n" + theirs,
		"- insert:\n" + theirs + ours + "- id: a\n": "- insert:\n" + theirs + "- id: a\n",
		edit(t, "[] # none", patchText.withRow):     "# none\n[]\n",
		edit(t, "# only this\n", patchText.withRow): "# only this\n[]\n",
		edit(t, "- id: unended", patchText.withRow): "- id: unended\n",
	} {
		if got := edit(t, text, patchText.withoutRow); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestWhatCannotBeEditedIsRefused(t *testing.T) {
	for _, text := range []string{"id: a\n", "- [sk-secret\n", "- id: a\n...\n"} {
		patch, err := parsePatch(text)
		if err == nil {
			_, err = patch.withRow()
		}
		if err == nil || strings.Contains(err.Error(), "sk-secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
