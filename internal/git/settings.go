package git

import (
	"context"
	"strings"
)

// Setting is one line of a settings file. The key is in lower case, but for its subsection.
type Setting struct{ Key, Value string }

// Settings reads one file, and none that it includes.
func (g Git) Settings(ctx context.Context, file string) ([]Setting, error) {
	records, err := g.in("/").list(ctx, "config", "--file", file, "--no-includes", "--list", "-z")
	settings := make([]Setting, len(records))
	for i, record := range records {
		settings[i].Key, settings[i].Value, _ = strings.Cut(record, "\n")
	}
	return settings, err
}

// SetValues gives a key these values in a file, and no other.
func (g Git) SetValues(ctx context.Context, file, key string, values []string) error {
	g = g.in("/")
	if err := g.run(ctx, "config", "--file", file, "--unset-all", "--", key); err != nil && !exitedWith(err, 5) {
		return err
	}
	for _, value := range values {
		if err := g.run(ctx, "config", "--file", file, "--add", "--", key, value); err != nil {
			return err
		}
	}
	return nil
}
