package run

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Digest names a list of texts in 24 hexadecimal digits.
func Digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}
