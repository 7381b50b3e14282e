package git

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"troupe/internal/run"
)

// Abandoned lists the commits that a branch has been at since a mark, and that head's history lacks.
// now marks the present end of its reflog, as does an empty mark.
func (r *Repo) Abandoned(ctx context.Context, branch, head, mark string) (commits []string, now string, _ error) {
	log, err := r.read(ctx, "reflog", "show", "--no-show-signature", "--date=unix", "--format=%H %gD %gs", Heads+branch, "--")
	if err != nil {
		return nil, "", err
	}
	entries := strings.FieldsFunc(log, func(r rune) bool { return r == '\n' })
	slices.Reverse(entries)
	if now = markOf(entries); mark == "" {
		return nil, now, nil
	}
	for _, entry := range entriesSince(entries, mark) {
		if commit, _, _ := strings.Cut(entry, " "); commit != head && !slices.Contains(commits, commit) {
			commits = append(commits, commit)
		}
	}
	if len(commits) == 0 {
		return nil, now, nil
	}
	lacked, err := r.feed(ctx, strings.Join(commits, "\n")+"\n^"+head+"\n", "rev-list", "--stdin")
	return slices.DeleteFunc(commits, func(commit string) bool { return !strings.Contains(lacked, commit) }), now, err
}

// markOf has the count since two entries can be alike, and the last entry since older ones expire.
func markOf(entries []string) string {
	if len(entries) == 0 {
		return "0"
	}
	return strconv.Itoa(len(entries)) + " " + run.Digest(entries[len(entries)-1])
}

// entriesSince is empty if the marked entry is gone, as nothing then tells the old from the new.
func entriesSince(entries []string, mark string) []string {
	number, digest, _ := strings.Cut(mark, " ")
	count, _ := strconv.Atoi(number) // markOf wrote it
	if count == 0 {
		return entries
	}
	for i, entry := range slices.Backward(entries[:min(count, len(entries))]) {
		if run.Digest(entry) == digest {
			return entries[i+1:]
		}
	}
	return nil
}
