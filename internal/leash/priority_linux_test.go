package leash

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
)

func TestALowLeashYieldsToOtherProcessesAndSessions(t *testing.T) {
	m := newManager(t)
	output := func(low bool, script string) string {
		prefix := m.New("run", Confinement{Off: true, Low: low}).Prefix()
		return strings.TrimSpace(string(must(command(prefix, "sh", "-c", script).Output())))
	}
	normal := must(strconv.Atoi(output(false, "nice")))
	if got := must(strconv.Atoi(output(true, "nice"))); got != min(normal+lowerBy, 19) {
		t.Errorf("nice is %d, and on a normal leash %d", got, normal)
	}
	if _, err := os.Stat("/proc/self/autogroup"); err == nil {
		// The kernel may put the change off.
		output(true, fmt.Sprintf("for i in $(seq 600); do grep -q 'nice %d$' /proc/self/autogroup && exit; sleep 0.1; done; false", lowerBy))
		output(false, "grep -q 'nice 0$' /proc/self/autogroup")
	}
}
