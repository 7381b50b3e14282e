package run

import (
	"strings"
	"testing"

	"troupe/internal/render"
)

func TestParseModel(t *testing.T) {
	long := strings.Repeat("é", 200)
	for spec, want := range map[string]Model{
		"p/m":             {"p", "m", ""},
		"p/m:high":        {"p", "m", "high"},
		"p/org/m:8b":      {"p", "org/m:8b", ""},
		"p/m:8b:off":      {"p", "m:8b", "off"},
		"p:low/m":         {"p:low", "m", ""},
		"p/m:HIGH":        {"p", "m:HIGH", ""},
		long + "/" + long: {long, long, ""},
	} {
		if got, err := ParseModel(spec); err != nil || got != want {
			t.Errorf("ParseModel(%q) = %v, %v; want %v", spec, got, err, want)
		}
	}
	for _, spec := range []string{"", "m", "/m", "p/", "p/:high", "p/a b", "p/m\n", "p/\u00a0", "p/\xff", "p/x" + long, strings.Repeat("p/", 300)} {
		if _, err := ParseModel(spec); !HasCode(err, InvalidModel) {
			t.Errorf("ParseModel(%q) = %v; want invalid_model", spec, err)
		}
	}
}

func FuzzParseModel(f *testing.F) {
	for _, seed := range []string{"p/m", "p/a/b:c:max", "p/:off", "/\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		model, err := ParseModel(spec)
		switch {
		case err != nil && (!HasCode(err, InvalidModel) || render.Printable(err.Error()) != err.Error()):
			t.Fatalf("refused with %q", err)
		case err == nil && (model.String() != spec || render.Printable(spec) != spec || model.Name == ""):
			t.Fatalf("%q parsed as %#v", spec, model)
		}
	})
}

func TestNearestEffort(t *testing.T) {
	offered := []string{"off", "low", "high", "max"}
	for want, nearest := range map[string]string{"off": "off", "minimal": "low", "medium": "high", "xhigh": "max"} {
		if got := NearestEffort(want, offered); got != nearest {
			t.Errorf("nearest to %s is %q; want %s", want, got, nearest)
		}
	}
	if got := NearestEffort("high", nil); got != "" {
		t.Errorf("nearest of none is %q", got)
	}
}
