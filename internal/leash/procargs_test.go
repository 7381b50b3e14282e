package leash

import (
	"encoding/binary"
	"strings"
	"testing"
)

func TestParseProcargs(t *testing.T) {
	data := append(binary.NativeEndian.AppendUint32(nil, 3), "/bin/sh\x00\x00\x00sh\x00\x00A=arg\x00A=1\x00B=2"...)
	args, env := parseProcargs(data)
	equal(t, "arguments", strings.Join(args, "|"), "sh||A=arg")
	equal(t, "environment", strings.Join(env, "|"), "A=1|B=2")
	for size := range 16 {
		_, env := parseProcargs(data[:size])
		equal(t, "environment of a cut-off reply", len(env), 0)
	}
}
