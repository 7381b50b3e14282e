package home

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// spelledAsStored undoes the letter case in which a path was typed. macOS ignores case, but its
// sandbox, DSH and Contains compare paths exactly.
func spelledAsStored(path string) string {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return path
	}
	defer unix.Close(fd)
	stored := new([unix.PathMax]byte)
	var pinner runtime.Pinner // the kernel gets its address as an integer
	pinner.Pin(stored)
	defer pinner.Unpin()
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETPATH, int(uintptr(unsafe.Pointer(stored)))); err != nil {
		return path
	}
	return unix.ByteSliceToString(stored[:])
}
