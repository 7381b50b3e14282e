package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// WriteCheckedOut writes a blob as a checkout would at a path, with its line endings and filters.
func (g Git) WriteCheckedOut(ctx context.Context, to io.Writer, id, path string) error {
	return g.stream(ctx, "", to, "cat-file", "--filters", "--path="+path, id)
}

// BlobSizes are the sizes of those blobs that exist.
func (g Git) BlobSizes(ctx context.Context, ids []string) (map[string]int64, error) {
	sizes := map[string]int64{}
	if len(ids) == 0 {
		return sizes, nil
	}
	lines, err := g.feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objectsize)")
	for line := range strings.SplitSeq(lines, "\n") {
		id, size, _ := strings.Cut(line, " ")
		if bytes, err := strconv.ParseInt(size, 10, 64); err == nil {
			sizes[id] = bytes
		}
	}
	return sizes, err
}

// HasAll reports whether the objects exist, with all that they refer to.
func (g Git) HasAll(ctx context.Context, ids []string) bool {
	if len(ids) == 0 {
		return true
	}
	_, err := g.feed(ctx, strings.Join(ids, "\n")+"\n", "rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
	return err == nil
}

// Descends reports whether a commit is known to have another in its history.
func (g Git) Descends(ctx context.Context, commit, ancestor string) bool {
	return g.run(ctx, "merge-base", "--is-ancestor", ancestor, commit) == nil
}

// Blobs reads many blobs through one process, which the first starts.
type Blobs struct {
	start    func() *exec.Cmd
	cmd      *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Reader
}

// Blobs must be closed.
func (g Git) Blobs(ctx context.Context) *Blobs {
	return &Blobs{start: func() *exec.Cmd {
		cmd := exec.CommandContext(ctx, g.program, slices.Concat(g.options, []string{"cat-file", "--batch=%(objectsize)"})...)
		cmd.Dir, cmd.Env = g.dir, g.env
		return cmd
	}}
}

// Write writes a blob as it is stored.
func (b *Blobs) Write(to io.Writer, id string) error {
	if b.cmd == nil {
		cmd := b.start()
		requests, inErr := cmd.StdinPipe()
		answers, outErr := cmd.StdoutPipe()
		if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
			return fmt.Errorf("run git: %w", err)
		}
		b.cmd, b.requests, b.answers = cmd, requests, bufio.NewReader(answers)
	}
	_, _ = io.WriteString(b.requests, id+"\n") // then no answer comes
	header, _ := b.answers.ReadString('\n')
	size, err := strconv.ParseInt(strings.TrimSpace(header), 10, 64)
	if err != nil {
		err = fmt.Errorf("git no longer has its content, %.12s", id)
	} else if _, err = io.CopyN(to, b.answers, size); err == nil {
		_, err = b.answers.Discard(1)
	}
	if err != nil {
		b.Close() // the next begins afresh
	}
	return err
}

// Close ends the process.
func (b *Blobs) Close() {
	if b.cmd != nil {
		_ = b.requests.Close()
		_, _ = io.Copy(io.Discard, b.answers)
		_ = b.cmd.Wait() // each Write has had its error
		b.cmd = nil
	}
}
