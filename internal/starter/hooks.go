package starter

import (
	"context"
	"os"

	"troupe/internal/git"
	"troupe/internal/githooks"
)

// hooksOf names the commit hooks of the checkout in dir. Where git cannot tell, there are none.
func hooksOf(dir string) []string {
	ctx := context.Background()
	repo, err := git.New("git", os.Environ(), nil).Open(ctx, dir)
	if err != nil {
		return nil
	}
	hooks, _ := githooks.Of(ctx, repo)
	return hooks.Names
}
