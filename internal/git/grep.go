package git

import (
	"context"
	"strings"
)

// TrackedTexts are those of texts, each of one line, that a tracked file below dir has.
func (g Git) TrackedTexts(ctx context.Context, dir string, texts []string) ([]string, error) {
	output, err := g.in(dir).withEnv("GIT_NO_LAZY_FETCH=1").feed(ctx, strings.Join(texts, "\n")+"\n",
		"grep", "--no-color", "--no-line-number", "--no-column", "-I", "-h", "-o", "-F", "-f", "-")
	if err != nil && !exitedWith(err, 1) {
		return nil, err
	}
	return strings.FieldsFunc(output, func(r rune) bool { return r == '\n' }), nil
}
