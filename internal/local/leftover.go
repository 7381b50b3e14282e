package local

import (
	"encoding/binary"
	"path/filepath"
	"strings"

	"troupe/internal/secrets"
)

// leftoverFiles are what nohup, patch, a merge tool, an editor or a crashed JVM leaves behind.
var leftoverFiles = []string{"nohup.out", "*.orig", "*.rej", ".*.sw[m-p]", ".swp", "*~", "#*#", ".#*", "hs_err_pid*.log"}

// isLeftover is true of such a file under root, and of a core dump.
func isLeftover(root, path string) bool {
	name := filepath.Base(path)
	switch {
	case isFixture(path) || name == "Cargo.toml.orig": // a vendored crate's checksums need it
		return false
	case strings.HasPrefix(name, "core") || strings.HasSuffix(name, ".core"):
		if isCoreDump(secrets.ReadStart(filepath.Join(root, path), 18)) {
			return true
		}
	}
	return matchesAny(leftoverFiles, name)
}

// isCoreDump reads the file type in a little-endian ELF or Mach-O header.
func isCoreDump(header []byte) bool {
	const core = 4
	if len(header) < 18 {
		return false
	}
	magic := string(header[:4])
	return magic == "\x7fELF" && binary.LittleEndian.Uint16(header[16:]) == core ||
		magic == "\xcf\xfa\xed\xfe" && binary.LittleEndian.Uint32(header[12:]) == core
}
