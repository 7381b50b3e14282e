//go:build slow

package merging

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

type object = map[string]any

// forge is as much of GitHub as the real gh and git ask for. It is their proxy, so they reach nothing else.
type forge struct {
	git http.Handler

	mu    sync.Mutex
	pulls []object
	// during is called once a pull request has been stored, and before gh hears of it.
	during func()
	down   bool
}

func (f *forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var number int
	if _, err := fmt.Sscanf(r.Method+" "+r.URL.Path, "PATCH /repos/me/app/pulls/%d", &number); err == nil {
		f.with(func() { _ = json.NewDecoder(r.Body).Decode(&f.pulls[number-1]) })
		return
	} else if !strings.HasSuffix(r.URL.Path, "/graphql") {
		f.git.ServeHTTP(w, r)
		return
	}
	var request struct {
		Query     string
		Variables struct {
			HeadBranch, Owner string
			Input             object
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&request)
	f.mu.Lock()
	defer f.mu.Unlock()
	var data object
	switch query, given := request.Query, request.Variables; {
	case f.down:
	case strings.Contains(query, "query RepositoryInfo"):
		data = object{"repository": object{"id": "R", "name": "app", "owner": object{"login": given.Owner}, "defaultBranchRef": object{"name": "main"}, "viewerPermission": "WRITE"}}
	case strings.Contains(query, "query PullRequestList"), strings.Contains(query, "query PullRequestForBranch"):
		nodes := []object{{"number": 99, "url": "a stranger's", "isCrossRepository": true, "headRepositoryOwner": object{"login": "stranger"}}}
		for _, pull := range f.pulls {
			if pull["headRefName"] == given.HeadBranch {
				nodes = append(nodes, pull)
			}
		}
		data = object{"repository": object{"pullRequests": object{"totalCount": len(nodes), "nodes": nodes}}}
	case strings.Contains(query, "mutation PullRequestCreate"):
		pull, number := given.Input, len(f.pulls)+1
		pull["id"], pull["number"], pull["url"] = fmt.Sprint(number), number, fmt.Sprint("http://github.localhost/me/app/pull/", number)
		pull["headRepositoryOwner"] = object{"login": "me"}
		if f.pulls = append(f.pulls, pull); f.during != nil {
			f.during()
		}
		data = object{"createPullRequest": object{"pullRequest": object{"id": pull["id"], "url": pull["url"]}}}
	}
	if data == nil {
		http.Error(w, "no answer to "+request.Query, http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{"data": data})
}

func (f *forge) with(use func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	use()
}

// onlyGit is a link to git, alone in its directory.
func onlyGit(r *rig.Rig, git string) string {
	link := filepath.Join(r.T.TempDir(), "git")
	rig.Must(r.T, os.Symlink(git, link))
	return link
}

func TestTheRealGhOpensAndUpdatesAPullRequestForEachBranch(t *testing.T) {
	r, root := rig.Shared(t), t.TempDir()
	_, err := exec.LookPath("gh")
	rig.Must(t, err)
	git, err := exec.LookPath("git")
	rig.Must(t, err)
	f := &forge{git: &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=me"}}}
	server := httptest.NewServer(f)
	defer server.Close()
	r.Git("clone", "-q", "--bare", ".", filepath.Join(root, "me/app.git"))
	r.Git("remote", "add", "origin", "http://github.localhost/me/app.git")
	r.Git("config", "http.proxy", server.URL)
	user := r.With("GH_HOST", "github.localhost", "GH_TOKEN", "dummy", "GH_TELEMETRY", "0", "DO_NOT_TRACK", "1", "HTTP_PROXY", server.URL, "HTTPS_PROXY", server.URL)

	token := "ghp_" + strings.Repeat("aB3dE6gH9", 4)
	w := r.Actor(scripted.Bash("echo >a"), scripted.Say("Added, @octocat. Closes #1\ncommit: Add a"), scripted.Bash("echo >c"), scripted.Say("commit: Add c"),
		scripted.Bash("echo >a"), scripted.Say("Done."))
	r.Troupe("run", "--label", "a", "--branch", "one", "--check", "test -f a", w.Brief+" Log in with "+token).Exits(0)
	merged(r, "b", "echo >b", "--branch", "two")

	// The command dies once the first pull request is open, and is repeated.
	opened, dead := make(chan struct{}), make(chan struct{})
	f.with(func() { f.during = sync.OnceFunc(func() { close(opened); <-dead }) })
	landing := user.Background("land", "--pr")
	rig.Receive(t, "a pull request", opened)
	rig.Must(t, landing.Process.Kill())
	close(dead)
	landing.Wait()
	user.Troupe("land", "--pr").Exits(0).Prints("opened http://github.localhost/me/app/pull/2")
	user.Troupe("land", "--pr", "a").Exits(0).Prints("updated http://github.localhost/me/app/pull/1")
	f.with(func() {
		rig.Equal(t, "pull requests", len(f.pulls), 2)
		one := f.pulls[0]
		rig.Equal(t, "the first", fmt.Sprintf("%s: %s into %s", one["title"], one["headRefName"], one["baseRefName"]), "Add a: one into main")
		rig.Contains(t, one["body"].(string), "Log in with ", "```text\nAdded, @octocat. Closes #1\n```", "```text\ntest -f a\n```")
		rig.Lacks(t, one["body"].(string), token, "Update b")
		one["body"], f.down = "My words.\n"+one["body"].(string), true
	})

	r.Troupe("run", "--resume", "a", "Now c as well").Exits(0)
	user.Troupe("land", "--pr").Exits(1).Prints("pushed ").Warns("push_failed", "HTTP 502")
	f.with(func() { f.down = false })
	user.Troupe("land", "--pr", "a").Exits(0).Prints("updated http://github.localhost/me/app/pull/1")
	f.with(func() {
		rig.Contains(t, f.pulls[0]["body"].(string), "My words.\n<!--", "Add a", "Add c", "Now c as well")
		rig.Equal(t, "briefs", strings.Count(f.pulls[0]["body"].(string), "Log in with"), 1)
	})

	// A branch that was made from another of the remote's is proposed for that.
	sh(r, "git switch -q two")
	r.Troupe("run", "--resume", "a", "--branch", "three", "Another ticket").Exits(0)
	user.Troupe("land", "--pr", "a").Exits(0).Prints("opened http://github.localhost/me/app/pull/3")
	f.with(func() {
		rig.Equal(t, "its base", f.pulls[2]["baseRefName"], "two")
		rig.Contains(t, f.pulls[2]["body"].(string), "**Brief**\n\n```text\nAnother ticket")
		rig.Lacks(t, f.pulls[2]["body"].(string), "Log in with")
	})

	// With an upstream, the branch is in a fork.
	r.Git("remote", "add", "upstream", "http://github.localhost/them/app.git")
	merged(r, "e", "echo >e", "--branch", "four")
	user.Troupe("land", "--pr", "e").Exits(0).Prints("opened ")
	f.with(func() { rig.Equal(t, "its head", f.pulls[3]["headRefName"], "me:four") })
	r.Git("remote", "remove", "upstream")

	// The title is that of the commit that landed first, and a retry is no follow-up.
	merged(r, "early", "echo >early", "--branch", "five", "--message", "Merged first")
	late := r.Actor(scripted.GiveUp("not now"), scripted.Bash("echo >late"), scripted.Say("commit: Landed first"))
	r.Troupe("run", "--label", "late", "--branch", "five", late.Brief).Exits(1)
	r.Troupe("retry", "late").Exits(0)
	r.Troupe("wait", "late").Exits(0)
	r.Troupe("land", "--only", "late").Exits(0)
	user.Troupe("land", "--pr", "early").Exits(0).Prints("opened ")
	f.with(func() {
		rig.Equal(t, "its title", f.pulls[4]["title"], "Landed first")
		rig.Lacks(t, f.pulls[4]["body"].(string), "[troupe]", "Follow-up")
	})

	user.With("PATH", filepath.Dir(onlyGit(r, git))).Troupe("land", "--pr", "b").Exits(0).Prints("pushed ", "gh is not on PATH")
	r.Git("remote", "set-url", "origin", "http://forge.localhost/me/app.git")
	user.Troupe("land", "--pr", "b").Exits(0).Prints("pushed ", "forge.localhost is not a GitHub host")
}
