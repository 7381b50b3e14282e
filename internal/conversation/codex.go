package conversation

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/shirou/gopsutil/v4/process"

	"troupe/internal/dsh"
	"troupe/internal/render"
)

const (
	// queueLimit bounds one `codex queue`.
	queueLimit = time.Minute
	justLocked = 10 * time.Second
)

// Thread is a conversation of Codex, which names it in every call.
type Thread struct {
	ID   string
	Turn string
	// Root is the user's thread, in a sub-agent's call.
	Root string
	// SubAgent is set for one that another thread started, and Exec for one whose process exits when the turn ends.
	SubAgent, Exec bool
}

// ThreadOf reads a call's _meta.
func ThreadOf(meta map[string]any) (Thread, bool) {
	named, _ := meta["threadId"].(string)
	turn, isCodex := meta["x-codex-turn-metadata"].(map[string]any)
	id, err := uuid.Parse(named)
	t := Thread{ID: id.String(), SubAgent: turn["thread_source"] == "subagent", Exec: turn["turn_trigger"] == "exec"}
	t.Turn, _ = turn["turn_id"].(string)
	if session, _ := meta["sessionId"].(string); t.SubAgent && uuid.Validate(session) == nil {
		t.Root = session
	}
	return t, isCodex && err == nil
}

// Director is the thread's name as a director.
func (t Thread) Director() string { return "codex:" + t.ID }

// Codex is the process that started this server.
type Codex struct {
	process *process.Process
	args    []string
	env     dsh.Env
	// given is what it passed on to this server.
	given dsh.Env
}

// FindCodex looks at this process's parent. What cannot be read of it stays empty.
func FindCodex() *Codex {
	c := &Codex{process: &process.Process{Pid: int32(os.Getppid())}, given: dsh.ParseEnv(os.Environ())}
	c.args, _ = c.process.CmdlineSlice()
	if c.env = environmentOf(c.process); len(c.env) == 0 {
		c.env = c.given
	}
	return c
}

func environmentOf(p *process.Process) dsh.Env {
	entries, _ := p.Environ()
	return dsh.ParseEnv(entries).Only(func(name string) bool { return name != "" })
}

func codexHome(env dsh.Env) string {
	return cmp.Or(env["CODEX_HOME"], filepath.Join(env["HOME"], ".codex"))
}

// Transcript is the path of a thread's rollout file, or empty if it has none.
func (c *Codex) Transcript(t Thread) string {
	dir := codexHome(c.env)
	found, _ := fs.Glob(os.DirFS(dir), "sessions/*/*/*/rollout-*"+t.ID+"*.jsonl") // the pattern is sound
	if len(found) == 0 {
		return ""
	}
	return filepath.Join(dir, found[len(found)-1])
}

// locksDir has a file for each thread that is loaded.
func (c *Codex) locksDir() string { return filepath.Join(codexHome(c.env), "thread-writer-locks") }

// IsLoaded reports whether Codex has a thread open. It closes one about a minute after its user has quit.
func (c *Codex) IsLoaded(t Thread) bool {
	_, err := os.Stat(filepath.Join(c.locksDir(), t.ID+".lock"))
	return err == nil
}

// loaded is when a thread was begun or resumed.
func (c *Codex) loaded(t Thread) time.Time {
	if lock, err := os.Stat(filepath.Join(c.locksDir(), t.ID+".lock")); err == nil {
		return lock.ModTime()
	}
	return time.Unix(uuid.MustParse(t.ID).Time().UnixTime())
}

// Threads are those that Codex has loaded. Where the system does not list a process's files, they are the ones just locked.
func (c *Codex) Threads() (threads []Thread) {
	files, unlisted := c.process.OpenFiles()
	locks, _ := os.ReadDir(c.locksDir()) // then their first calls tell
	for _, lock := range locks {
		id, err := uuid.Parse(strings.TrimSuffix(lock.Name(), ".lock"))
		t := Thread{ID: id.String(), Exec: slices.Contains(c.args, "exec") || slices.Contains(c.args, "e")}
		held := slices.ContainsFunc(files, func(file process.OpenFilesStat) bool { return filepath.Base(file.Path) == lock.Name() })
		if err == nil && (held || unlisted != nil && time.Since(c.loaded(t)) < justLocked) {
			threads = append(threads, t)
		}
	}
	return threads
}

// Queue gives a thread a message in the user's role, which starts a turn.
func (c *Codex) Queue(ctx context.Context, t Thread, message string) error {
	// A wrapper of the user's may stand between Codex and this server.
	program, _ := c.process.Exe()
	if _, err := os.Stat(program); err != nil || filepath.Base(program) != "codex" {
		program = cmp.Or(c.env.LookPath("codex", "/"), "codex")
	}
	ctx, cancel := context.WithTimeout(ctx, queueLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "queue", "--thread", t.ID, "--message", message)
	cmd.Env, cmd.WaitDelay = c.env.List(), time.Second
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("codex queue: %w: %s", err, render.Excerpt(string(bytes.TrimSpace(output)), 500))
	}
	return nil
}
