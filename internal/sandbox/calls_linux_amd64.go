package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// The calls that later architectures have only in their *at form.
const (
	sysOpen   = unix.SYS_OPEN
	sysRename = unix.SYS_RENAME
	sysLink   = unix.SYS_LINK
)
