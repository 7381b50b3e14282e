package leash

import (
	"slices"
	"sync"

	"github.com/ebitengine/purego"
)

// carries reports whether a process has a run's marker. macOS hides the environment of its own programs, so it also
// asks Seatbelt, whose profile refuses the run's processes a service of that name. Other sandboxes refuse both names or neither.
func carries(pid int, marker string) bool {
	if slices.Contains(environment(pid), marker) {
		return true
	}
	// The other name is asked for before and after, since a process may exit or enter a sandbox meanwhile.
	check := checkService()
	return check != nil && check(pid, marker+"-not") == 0 && check(pid, marker) == 1 && check(pid, marker+"-not") == 0
}

// checkService wraps sandbox_check, which gives 1 if a process may not look up a Mach service. It is nil if the system lacks that.
var checkService = sync.OnceValue(func() func(pid int, name string) int32 {
	const byGlobalName, noReport = 2, 0x40000000
	system, err := purego.Dlopen("/usr/lib/libSystem.B.dylib", purego.RTLD_LAZY)
	if err != nil {
		return nil
	}
	address, err := purego.Dlsym(system, "sandbox_check")
	if err != nil {
		return nil
	}
	// The name is a variadic argument. On arm64 those go on the stack, as a ninth does.
	var check func(pid int32, operation string, filter int32, name string, _, _, _, _ uintptr, stacked *byte) int32
	purego.RegisterFunc(&check, address)
	return func(pid int, name string) int32 {
		return check(int32(pid), "mach-lookup", byGlobalName|noReport, name, 0, 0, 0, 0, &[]byte(name + "\x00")[0])
	}
})
