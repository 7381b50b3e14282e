package pullrequest

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os/exec"
	"path"
	"slices"
	"strings"

	"troupe/internal/api"
	"troupe/internal/run"
)

// pull is an open pull request, as gh prints it.
type pull struct {
	Number    int
	URL, Body string
	Owner     struct{ Login string } `json:"headRepositoryOwner"`
	// FromFork is set if its branch is in another repository.
	FromFork bool `json:"isCrossRepository"`
}

// propose opens the branch's pull request, or brings troupe's part of its description up to date.
func (p Push) propose(ctx context.Context, landed []api.LandedWork, base string) (string, error) {
	const none = "note: no pull request was opened, as "
	host, owner := locate(p.ask(ctx, "remote", "get-url", "--push", "--", p.remote))
	if host == "" {
		return none + p.remote + " is on no forge", nil
	} else if _, err := exec.LookPath("gh"); err != nil {
		return none + "gh is not on PATH; open one yourself, or install gh and run " + p.again, nil
	}
	failed := func(err error) (string, error) {
		return "", run.Errorf(run.PushFailed, "%s is pushed, but its pull request was not opened or updated (%v); fix that, and run %s", p.branch, err, p.again)
	}
	listing, err := p.run(ctx, "", "gh", "pr", "list", "--head="+p.branch, "--state=open", "--limit=100", "--json=number,url,body,headRepositoryOwner,isCrossRepository")
	if err != nil && !p.isGitHub(ctx, host) {
		return fmt.Sprintf("%s%s is not a GitHub host that gh is logged in to; open one yourself", none, host), nil
	}
	var open []pull
	if err == nil {
		err = json.Unmarshal([]byte(listing), &open)
	}
	if err != nil {
		return failed(err)
	}
	several := p.ask(ctx, "remote") != p.remote // only then may the branch be in a fork
	// Anyone's fork may have a branch of this name.
	if i := slices.IndexFunc(open, func(pr pull) bool { return strings.EqualFold(pr.Owner.Login, owner) || !several && !pr.FromFork }); i >= 0 {
		pr := open[i]
		if body := describe(pr.Body, landed); body != pr.Body {
			if err := p.setBody(ctx, pr, body); err != nil {
				return failed(err)
			}
		}
		return "updated " + pr.URL, nil
	}
	head, title := p.branch, p.ask(ctx, "log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%s", "refs/heads/"+p.branch, "--")
	if several {
		head = owner + ":" + head
	}
	if len(landed) > 0 {
		title = landed[0].Subject
	}
	args := []string{"pr", "create", "--head=" + head, "--title=" + string([]rune(title)[:min(len([]rune(title)), maxTitle)]), "--body-file=-"}
	if base != "" {
		args = append(args, "--base="+base)
	}
	address, err := p.run(ctx, describe("", landed), "gh", args...)
	if err != nil {
		return failed(err)
	}
	return "opened " + address[strings.LastIndex(address, "\n")+1:], nil
}

// setBody does without `gh pr edit`, which also reads the pull request's projects, and can fail for that alone.
func (p Push) setBody(ctx context.Context, pr pull, body string) error {
	address, err := url.Parse(pr.URL)
	if err != nil {
		return err
	}
	repository := path.Dir(path.Dir(address.Path))
	input, _ := json.Marshal(map[string]string{"body": body}) // a text always can be
	_, err = p.run(ctx, string(input), "gh", "api", "--hostname="+address.Host, "--method=PATCH", "--input=-", fmt.Sprintf("repos%s/pulls/%d", repository, pr.Number))
	return err
}

// isGitHub tells a failure of gh's from a forge that it does not serve.
func (p Push) isGitHub(ctx context.Context, host string) bool {
	if strings.Contains(host, "github") { // also an alias for ssh
		return true
	}
	_, err := p.run(ctx, "", "gh", "auth", "token", "--hostname="+host)
	return err == nil
}

// locate reads a remote's address. The host of a directory is empty.
func locate(address string) (host, owner string) {
	if before, after, short := strings.Cut(address, ":"); short && !strings.Contains(before, "/") && !strings.HasPrefix(after, "//") {
		address = "ssh://" + before + "/" + after
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" {
		return "", ""
	}
	return parsed.Hostname(), path.Base(path.Dir(strings.TrimSuffix(parsed.Path, "/")))
}
