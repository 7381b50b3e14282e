package leash

import (
	"encoding/binary"
	"strings"
)

// parseProcargs splits macOS's kern.procargs2: the argument count, the
// program's path, padding, the arguments and the environment. It builds on
// every system so that it is tested on Linux too.
func parseProcargs(data []byte) (args, env []string) {
	const countSize = 4
	if len(data) < countSize {
		return nil, nil
	}
	_, rest, _ := strings.Cut(string(data[countSize:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	count := min(int(binary.NativeEndian.Uint32(data)), len(words))
	return words[:count], words[count:]
}
