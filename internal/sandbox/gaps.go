package sandbox

// A Gap is something that a sandbox cannot do on this machine, though it confines writes and reads.
type Gap string

// The gaps.
const (
	Signals Gap = "signals"
	Sockets Gap = "sockets"
	Moves   Gap = "moves"
)

// Explain says what a gap means to a user, with the remedy.
func (g Gap) Explain() string {
	const cause = "since troupe cannot inspect its system calls, as in some containers and WSL, or with kernel.yama.ptrace_scope over 1"
	return map[Gap]string{
		Signals: "a worker can signal your other processes, " + cause + "; Linux 6.12 or later, with Landlock, stops that",
		Sockets: "a worker can reach your Docker, tmux, systemd and agent sockets, " + cause + "; a Linux without those limits stops that",
		Moves:   "a worker cannot move a file between directories, so builds such as cargo's fail; install bubblewrap, or use Linux 5.19 or later",
	}[g]
}
