package daemon

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"troupe/internal/socket"
)

func TestTheLogStaysWithinItsLimitAndHasTheNewestLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), socket.LogFile)
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for i := range 25 {
		line := fmt.Sprintln(strings.Repeat("x", maxLog/10), i)
		_, writeErr := boundedLog{file}.Write([]byte(line))
		text, err := os.ReadFile(path)
		if writeErr != nil || err != nil || len(text) > maxLog || !strings.HasSuffix(string(text), line) || text[0] != 'x' {
			t.Fatalf("after line %d the log has %d bytes: %v, %v", i, len(text), writeErr, err)
		}
	}
}
