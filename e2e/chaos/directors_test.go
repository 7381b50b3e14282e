package chaos

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"troupe/e2e/rig"
)

type args = map[string]any

// director makes one call. If it is killed meanwhile, the call may or may not have been carried out.
type director interface {
	call(r *rig.Rig, tool string, params args) (text string, survived bool)
	heard() string
}

// gaveUp is true of a call that lost too many daemons in a row, as on a slow machine. It too may or may not have been carried out.
func gaveUp(text string) bool { return strings.Contains(text, "the daemon keeps going away") }

// hearing is all that a director has been told.
type hearing struct {
	mu   sync.Mutex
	text string
}

func (h *hearing) hear(text string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.text += text + "\n"
}

func (h *hearing) heard() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.text
}

// shell directs with one troupe command for each call.
type shell struct {
	hearing
	commands sync.Map
}

func (s *shell) call(r *rig.Rig, tool string, params args) (string, bool) {
	line := []string{tool}
	for _, name := range []string{"runId", "task", "text", "answer"} {
		if value, ok := params[name].(string); ok {
			line = append(line, value)
		}
	}
	for name, flag := range map[string]string{"label": "label", "worktree": "worktree", "resumeFromRunId": "resume"} {
		if value, ok := params[name]; ok {
			line = append(line, fmt.Sprintf("--%s=%v", flag, value))
		}
	}
	if after, ok := params["after"].([]string); ok {
		line = append(line, "--after", after[0])
	}
	if _, looks := params["waitMs"]; looks {
		line = append(line, "--timeout=0")
	} else if tool == "wait" {
		line = append(line, "--timeout=30s")
	}
	command := r.Background(line...)
	s.commands.Store(command, nil)
	defer s.commands.Delete(command)
	result := command.Wait()
	s.hear(result.Stdout + result.Stderr)
	return result.Stdout + result.Stderr, result.Code >= 0 && !gaveUp(result.Stderr)
}

func (s *shell) kill() (killed bool) {
	for command := range s.commands.Range {
		killed = command.(*rig.Process).Process.Kill() == nil || killed
	}
	return killed
}

// mcpClient directs through `troupe mcp`. After a kill it is a new director, which adopts the runs that it names.
type mcpClient struct {
	hearing

	life    sync.Mutex
	server  *exec.Cmd
	session *mcp.ClientSession
	// lives has what each server has said.
	lives map[*mcp.ClientSession]*hearing
}

func (m *mcpClient) connect(r *rig.Rig) (*mcp.ClientSession, *hearing) {
	m.life.Lock()
	defer m.life.Unlock()
	if m.session == nil {
		var err error
		m.server = r.Command(rig.Binary, "mcp", "--max-wait=5m")
		client := mcp.NewClient(&mcp.Implementation{Name: "chaos", Version: "1"}, nil)
		m.session, err = client.Connect(context.Background(), &mcp.CommandTransport{Command: m.server}, nil)
		rig.Must(r.T, err)
		m.lives[m.session] = &hearing{}
	}
	return m.session, m.lives[m.session]
}

func (m *mcpClient) call(r *rig.Rig, tool string, params args) (string, bool) {
	session, life := m.connect(r)
	ctx, cancel := context.WithTimeout(context.Background(), 2*rig.Patience) // longer than a wait, which many faults can draw out
	defer cancel()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "dsh_" + tool, Arguments: params})
	if err != nil {
		if now, _ := m.connect(r); now == session {
			r.T.Fatalf("dsh_%s %v failed on a live server: %v", tool, params, err)
		}
		return "", false
	}
	var text strings.Builder
	for _, content := range result.Content {
		text.WriteString(content.(*mcp.TextContent).Text)
	}
	m.hear(text.String())
	life.hear(text.String())
	return text.String(), !gaveUp(text.String())
}

func (m *mcpClient) kill() bool {
	m.life.Lock()
	defer m.life.Unlock()
	if m.session == nil {
		return false
	}
	killed := m.server.Process.Kill() == nil
	_ = m.session.Close() // it reports the kill
	m.session = nil
	return killed
}
