package mcp

import (
	"bufio"
	"io"
	"strings"
	"testing"
)

func TestARequestThatIsTooLongIsRefusedAndTheNextIsRead(t *testing.T) {
	const next = `{"jsonrpc":"2.0","id":8,"method":"ping"}` + "\n"
	long := `{"method":"tools/call","params":{"id":1,"task":"` + strings.Repeat("x", maxRequest) + `"},"jsonrpc":"2.0","id":"seven"}` + "\n"
	var answers strings.Builder
	passed, err := io.ReadAll(&requests{lines: bufio.NewReader(strings.NewReader(long + next)), answers: &answers})
	if err != nil || string(passed) != next || !strings.Contains(answers.String(), `"id":"seven"`) || !strings.Contains(answers.String(), "16 MiB") {
		t.Errorf("passed %.100q, answered %q: %v", passed, answers.String(), err)
	}
}
