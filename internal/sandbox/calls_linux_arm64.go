package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// This architecture lacks these calls, so they get numbers that no call has.
const (
	sysOpen = 1<<20 + iota
	sysRename
	sysLink
)
