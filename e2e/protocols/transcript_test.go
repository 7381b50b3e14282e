package protocols

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/render"
	"troupe/internal/run"
)

var update = flag.Bool("update", false, "rewrite the golden transcripts")

type object = map[string]any

// transcript is messages without what differs from one run of the test to the next.
type transcript struct {
	r     *rig.Rig
	lines []string
	ids   []string
}

// unstable are the fields of which only the presence is pinned.
var unstable = regexp.MustCompile(`^(pid|nonce|build|env|cacheDir|version|newsMs|day|today|input|endpoint|sent|integration|prefix|readOnlyPrefix|writable|spillDir|refusal|restore)$`)

var (
	uuid      = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	variables = []struct {
		*regexp.Regexp
		name string
	}{
		{regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)`), "<time>"},
		{regexp.MustCompile(`project\d+`), "project"},
		{regexp.MustCompile(`\b[0-9a-f]{40}\b`), "<commit>"},
		{regexp.MustCompile(`main-[0-9a-f]{6}`), "main-<hash>"},
		{regexp.MustCompile(`(pid |tokens=)\d+`), "${1}<n>"},
	}
)

func (t *transcript) add(direction string, line []byte) {
	for _, id := range uuid.FindAllString(string(line), -1) {
		if !slices.Contains(t.ids, id) {
			t.ids = append(t.ids, id)
		}
	}
	var message object
	rig.Must(t.r.T, json.Unmarshal(line, &message))
	delete(message, "jsonrpc")
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	rig.Must(t.r.T, encoder.Encode(t.stable(message)))
	t.lines = append(t.lines, direction+" "+text.String())
}

func (t *transcript) stable(value any) any {
	switch v := value.(type) {
	case object:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			if v[name] = t.stable(v[name]); unstable.MatchString(name) {
				v[name] = "<" + name + ">"
			}
		}
	case []any:
		for i := range v {
			v[i] = t.stable(v[i])
		}
	case string:
		return render.Cut(t.stableText(v), 100)
	}
	return value
}

func (t *transcript) stableText(text string) string {
	for i, id := range t.ids {
		name := fmt.Sprintf("<id%d>", i+1)
		text = strings.NewReplacer(id, name, run.ShortID(id), name).Replace(text)
	}
	text = strings.ReplaceAll(text, t.r.Home, "~")
	for _, variable := range variables {
		text = variable.ReplaceAllString(text, variable.name)
	}
	return text
}

func (t *transcript) compare(name string) {
	t.r.T.Helper()
	path := filepath.Join("testdata", name+".golden")
	if *update {
		rig.Must(t.r.T, os.WriteFile(path, []byte(strings.Join(t.lines, "")), 0o644))
	}
	golden, err := os.ReadFile(path)
	rig.Must(t.r.T, err)
	want := slices.Collect(strings.Lines(string(golden)))
	for i := range min(len(want), len(t.lines)) {
		rig.Equal(t.r.T, fmt.Sprintf("%s:%d", path, i+1), "\n"+t.lines[i], "\n"+want[i])
	}
	rig.Equal(t.r.T, "lines of "+path, len(t.lines), len(want))
}

// peer makes one request at a time, and records it with its reply.
type peer struct {
	transcript
	requests io.Writer
	replies  *bufio.Reader
	lastID   int
	// notices are the messages that came unasked. When they come is not pinned.
	notices []string
}

// startPeer runs a troupe command that speaks on its standard streams.
func startPeer(r *rig.Rig, args ...string) *peer {
	cmd := r.Command(rig.Binary, args...)
	requests, err := cmd.StdinPipe()
	rig.Must(r.T, err)
	replies, writer, err := os.Pipe()
	rig.Must(r.T, err)
	defer writer.Close()
	r.T.Cleanup(func() { _ = replies.Close() })
	rig.Must(r.T, replies.SetDeadline(time.Now().Add(rig.Patience)))
	cmd.Stdout = writer
	r.Start(cmd)
	return &peer{transcript: transcript{r: r}, requests: requests, replies: bufio.NewReader(replies)}
}

func (p *peer) send(message object) {
	message["jsonrpc"] = "2.0"
	line, err := json.Marshal(message)
	rig.Must(p.r.T, err)
	_, err = p.requests.Write(append(line, '\n'))
	rig.Must(p.r.T, err)
	p.add(">", line)
}

func (p *peer) call(method string, params any) (result any) {
	p.r.T.Helper()
	p.lastID++
	p.send(object{"id": p.lastID, "method": method, "params": params})
	for {
		if line, reply := p.read(); reply["method"] == nil {
			p.add("<", line)
			return reply["result"]
		}
	}
}

// notice waits for a notification that has the text, and records it.
func (p *peer) notice(text string) {
	for {
		if i := slices.IndexFunc(p.notices, func(line string) bool { return strings.Contains(line, text) }); i >= 0 {
			p.add("<", []byte(p.notices[i]))
			return
		}
		p.read()
	}
}

func (p *peer) read() (line []byte, message object) {
	line, err := p.replies.ReadBytes('\n')
	rig.Must(p.r.T, err)
	rig.Must(p.r.T, json.Unmarshal(line, &message))
	if message["method"] != nil {
		p.notices = append(p.notices, string(line))
	}
	return line, message
}

// field follows a path of names into a result.
func field(value any, path ...string) any {
	for _, name := range path {
		value = value.(object)[name]
	}
	return value
}
