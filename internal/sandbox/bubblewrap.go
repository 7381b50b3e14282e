package sandbox

// bubblewrapOptions leave the process ids shared, so that what a command starts with & outlives it
// and a later command can end it.
func bubblewrapOptions(policy Policy) []string {
	options := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}
	// With these, root could write through another process's /proc/PID/root, or mount / again.
	options = append(options, "--cap-drop", "CAP_SYS_PTRACE", "--cap-drop", "CAP_SYS_ADMIN")
	for _, dir := range policy.Writable {
		options = append(options, "--bind", dir, dir)
	}
	return options
}
