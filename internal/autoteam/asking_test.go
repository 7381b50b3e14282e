package autoteam

import "testing"

func TestWhatEndsInAQuestion(t *testing.T) {
	for text, want := range map[string]bool{
		"Which database?": true,
		"I read it.\r\n\r\n**Keep the old API?**\r\n": true,
		"Shall I drop `v1`? Let me know.":             true,
		"Which one?\n\n1. SQLite\n\n2. Postgres":      true,
		"Two things:\n- keep v1?\n- rename it":        true,
		"用哪个数据库？":                                     true,
		"Lequel ?":                                    true,
		"":                                            false,
		"Waiting.":                                    false,
		"Why did it fail? A typo.\n\nA worker is on it.":   false,
		`The worker asked "Which colour?" and I answered.`: false,
		"It now uses `a ? b : c`, and /find?q=1.":          false,
		"It prints:\n```\nok?\n\nsure?\n```":               false,
		"It asked:\n> Which colour?":                       false,
	} {
		if got := endsInQuestion(text); got != want {
			t.Errorf("%q: %v", text, got)
		}
	}
}
