package worker

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"troupe/internal/home"
	"troupe/internal/lazy"
	"troupe/internal/render"
	"troupe/internal/sandbox"
	"troupe/internal/toolchain"
)

var (
	// refusal is how the sandboxes' errors read: EROFS from bubblewrap, EACCES from Landlock, EPERM from Seatbelt.
	refusal = lazy.Regexp(`(?i)read-only file system|permission denied|operation not permitted`)
	// noTerminal is how programs say that they could not open a pseudo-terminal.
	noTerminal = lazy.Regexp(`(?i)Error: out of pty devices|(open|fork)pty\(3\) failed|` +
		`(/dev/ptmx|pseudo-?terminal|openpty?|forkpty).*permission denied`)
	// leavesDir matches a path that may lead out of the working directory.
	leavesDir = lazy.Regexp(`(?:^|[^\w./:])((?:\.\.|~)?/[\w.][^\s'"’:,]*)`)
)

// notExecutable is how a shell exits when its "permission denied" is about running a file.
const notExecutable = 126

// NoEscalation is what a call is told that asks for a wider sandbox.
const NoEscalation = "troupe rejected this call, because nobody can widen the sandbox: leave out sandbox_permissions"

// Denial is a write, a read, a connection or a login that the sandbox refused.
type Denial struct {
	// Line tells a director of it, with the remedy. It is empty if there was none.
	Line string
	// InGit is set for a write in git's own directory.
	InGit bool
	// inStore is set for a read of credentials.
	inStore bool
	// sure is set if nothing but the sandbox explains the complaint.
	sure bool
	// grantable is set if a setting would allow it.
	grantable bool
	// what it was, and how the worker is told, unless it was a write.
	what, told string
}

// Denials are those of a session that its outcome tells of: the last, and the last read of credentials.
type Denials struct {
	seen bool
	read string
}

// Add returns the outcome's line, or nothing if that stays as it is.
func (all *Denials) Add(d Denial) string {
	// Workers often try to commit, which must not hide a write that matters more.
	if d.Line == "" || d.InGit && all.seen {
		return ""
	}
	all.seen = true
	if d.inStore {
		all.read = d.Line
	} else if all.read != "" {
		return d.Line + "; before that, " + all.read
	}
	return d.Line
}

// ForModel is what is added to the result of the command that was refused.
func (d Denial) ForModel() string {
	if !d.sure {
		return ""
	}
	return "[troupe] " + cmp.Or(d.told, "The sandbox refused a write here, and nobody can grant more; if the brief needs it, say so.")
}

// FindDenial looks for a refusal in a command's output, since the kernel tells only the command.
func (p Place) FindDenial(exitCode int, output string, writable []string) (found Denial) {
	if !p.Config.Sandbox || exitCode == notExecutable {
		return found
	}
	lines := strings.Split(output, "\n")
	rules := sync.OnceValue(func() readRules {
		policy := p.reads(p.ownStores())
		policy.Writable = writable
		return rulesOf(policy)
	})
	for i, line := range lines {
		if login := p.deniedLogin(line); login.Line != "" && exitCode != 0 {
			return login
		}
		if terminal := p.deniedTerminal(line); terminal.Line != "" {
			return terminal
		}
		// Under bubblewrap a hidden directory is an empty one.
		refused, missing := refusal().MatchString(line), strings.Contains(strings.ToLower(line), "no such file")
		if refused || missing || strings.Contains(line, "connect EACCES") {
			if socket := p.deniedSocket(line, line, writable); socket.Line != "" {
				return socket
			}
		}
		if !refused && !missing {
			continue
		}
		near := lines[i : i+1]
		if strings.Contains(line, "(os error ") {
			near = lines[max(0, i-3) : i+1] // programs in Rust give the path some lines before the cause
		}
		if read := p.deniedRead(near, rules()); read.Line != "" && !strings.Contains(strings.ToLower(line), "read-only") {
			return read
		}
		at := slices.IndexFunc(near, leavesDir().MatchString)
		if at < 0 || !refused {
			continue
		}
		sure := p.onlySandboxRefuses(near[at], writable)
		if exitCode == 0 && !sure { // a command that succeeds may complain of much else, as `find /` does
			continue
		}
		complaint := render.Excerpt(near[at], 200)
		switch {
		case strings.Contains(near[at], "/.git/"):
			found = Denial{Line: complaint + " (git's own files are closed to workers)", InGit: true, sure: sure}
		case p.Worktree != nil && strings.Contains(near[at], p.Worktree.Checkout+"/"):
			return Denial{Line: complaint + " (your checkout is closed to a worker that has a worktree)", sure: sure}
		case toolchain.NamesReplaced(near[at], p.Launch.Env.List()):
			return Denial{Line: complaint + " (Maven and Gradle have directories of troupe's; remove the option that names yours)", sure: sure, grantable: true}
		default:
			remedy := fmt.Sprintf(" (if workers should write there, add the directory to `writable` in %s)", p.Home.Settings())
			return Denial{Line: complaint + remedy, sure: sure, grantable: true}
		}
	}
	return found
}

// onlySandboxRefuses reports whether the last path in a line is one that the user may write, and the worker may not.
func (p Place) onlySandboxRefuses(line string, writable []string) bool {
	paths := leavesDir().FindAllStringSubmatch(line, -1)
	path := paths[len(paths)-1][1]
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Dir, path)
	}
	// In /proc the kernel refuses reads too, even to root.
	if home.Contains("/proc", path) || slices.ContainsFunc(writable, func(dir string) bool { return home.Contains(dir, path) }) {
		return false
	}
	for errors.Is(unix.Access(path, unix.F_OK), unix.ENOENT) {
		path = filepath.Dir(path)
	}
	return unix.Access(path, unix.W_OK) == nil
}

// deniedRead finds a hidden path in a complaint, under its own name or a link's.
func (p Place) deniedRead(lines []string, rules readRules) Denial {
	for _, line := range lines {
		// A path may have spaces, and then has quotes or colons round it.
		words := slices.Concat(
			strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" "+aroundPath, r) }),
			strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(aroundPath, r) }))
		for _, word := range words[:min(len(words), 100)] {
			if word = strings.TrimSpace(word); strings.HasPrefix(word, "~/") {
				word = p.Launch.Env["HOME"] + word[1:]
			}
			path := followLinks(p.absolute(word))
			hidden := rules.hiding(path)
			if hidden == "" || !exists(path) {
				continue
			}
			why := "credentials are closed to workers; if they should read these, add " + path
			if hidden == string(p.Home) {
				why = "troupe's state is closed to workers; if they should read this, add it"
			}
			return Denial{
				Line: fmt.Sprintf("%s (%s to `readable` in %s)", render.Excerpt(line, 200), why, p.Home.Settings()),
				what: "a read", told: "T" + hiddenPath[1:] + ".", sure: true, grantable: true, inStore: hidden != string(p.Home),
			}
		}
	}
	return Denial{}
}

// deniedTerminal tells of a pseudo-terminal, which only Landlock refuses.
func (p Place) deniedTerminal(line string) Denial {
	if !strings.Contains(line, "pt") && !strings.Contains(line, "pseudo") || !noTerminal().MatchString(line) {
		return Denial{}
	}
	granted := within(p.Config.Writable, "/dev/ptmx") && within(p.Config.Writable, "/dev/pts")
	if chosen, err := p.Sandbox(); granted || err != nil || chosen.Kind != sandbox.Landlock {
		return Denial{}
	}
	return Denial{
		Line: fmt.Sprintf("%s (the Landlock sandbox has no pseudo-terminals; install bubblewrap, or add /dev/ptmx and /dev/pts to `writable` in %s)",
			render.Excerpt(line, 200), p.Home.Settings()),
		what: "a pseudo-terminal", sure: true, grantable: true,
		told: "The sandbox has no pseudo-terminals, and only the user can grant them; if the brief needs one, say so.",
	}
}

const aroundPath = "\t'\"‘’`:,()[]"

// deniedLogin tells of a git or an ssh that failed for want of a login that troupe has kept from it.
func (p Place) deniedLogin(line string) Denial {
	var remedy string
	switch {
	case strings.Contains(line, noPush):
		line, remedy = "git push", "workers do not push; to allow it, add SSH_AUTH_SOCK to `passEnv`, or git's credentials to `readable`,"
	case strings.Contains(line, "Permission denied (publickey") && p.Setup:
		remedy = "`setup` has the SSH agent and no key files; load the key with ssh-add, or add ~/.ssh to `readable`"
	case strings.Contains(line, "Permission denied (publickey") && p.Launch.Env[agentVariable] != "" && !p.hasAgent():
		remedy = "only `setup` has the SSH agent; fetch there, or add SSH_AUTH_SOCK to `passEnv`"
	case strings.Contains(line, "fatal: could not read Username") && !p.Setup && !p.hasHelpers():
		remedy = "only `setup` has git's credential helpers; fetch there, or add their store, such as ~/.git-credentials, to `readable`"
	default:
		return Denial{}
	}
	return Denial{
		Line: fmt.Sprintf("%s (%s in %s)", render.Excerpt(line, 200), remedy, p.Home.Settings()), what: "a login", sure: true, grantable: true,
		told: "The user's git and SSH logins are closed to you, and only the user can open them; if the brief needs one, say so.",
	}
}
