package git

import (
	"fmt"
	"testing"
)

func TestLackingTakesPathsLiterally(t *testing.T) {
	r, _ := diverged(t, `change() { touch a; }; onto() { mkdir -p '[d]/e'; touch '[d]/e/g'; }`)
	lacking, err := r.Lacking(t.Context(), "main", []string{"f", "a", "*", "[d]/e/g", "[d]/g"})
	if got := fmt.Sprint(lacking); err != nil || got != "[a * [d]/g]" {
		t.Errorf("got %s (%v)", got, err)
	}
}
