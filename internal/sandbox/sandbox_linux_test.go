package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 4 && os.Args[1] == "-p" {
		if err := playSandboxExec(os.Args[2], os.Args[4:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// playSandboxExec refuses a Seatbelt profile that it cannot read whole, and has Landlock enforce the rest.
func playSandboxExec(profile string, command []string) error {
	var policy Policy
	lists := map[string]*[]string{
		"allow file-read-data file-write*": &policy.Writable, "allow file-read-data": &policy.Readable,
		"deny file-read-data file-write*": &policy.Hidden,
	}
	rule := regexp.MustCompile(`^\(([^(]+) \(subpath ("(?:[^"\\]|\\.)*")\)\)$`)
	// TestASeatbeltProfileHasTheNarrowerRuleLast has the lines that every profile starts with.
	for _, line := range strings.Split(profile, "\n")[8:] {
		if strings.Contains(line, " network-outbound (remote unix-socket ") || line == "(allow file-read-data (vnode-type DIRECTORY))" {
			continue
		}
		match := rule.FindStringSubmatch(line)
		if match == nil || lists[match[1]] == nil {
			return fmt.Errorf("cannot read %s", line)
		}
		path, err := strconv.Unquote(match[2])
		if err != nil {
			return err
		}
		*lists[match[1]] = append(*lists[match[1]], path)
	}
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := (Sandbox{Kind: Landlock}).Start(cmd, policy); err != nil {
		return err
	}
	return cmd.Wait()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func succeeds(t *testing.T, s Sandbox, policy Policy, dir, script string) (bool, string) {
	t.Helper()
	var output strings.Builder
	cmd := exec.Command("bash", "-ec", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &output, &output
	must(t, s.Start(cmd, policy))
	return cmd.Wait() == nil, output.String()
}

// checkConfines holds a sandbox to what every one must do.
func checkConfines(t *testing.T, s Sandbox, refusal string) {
	outside := t.TempDir()
	own := filepath.Join(outside, `a "quoted\ dir")) (allow default`)
	nested := filepath.Join(own, "nested")
	must(t, os.MkdirAll(nested, 0o700))
	must(t, os.WriteFile(filepath.Join(outside, "kept"), []byte("kept"), 0o600))
	policy := Policy{Writable: []string{own, filepath.Join(outside, "gone")}}
	for _, script := range []string{
		"echo >file; echo >file; mkdir a b; echo >a/f; ln a/f b/f; mv a b; rm -r b; mkfifo fifo", "cat ../kept",
		"echo >/dev/null; echo >/dev/stderr; echo >/dev/stdout; echo > >(cat)", "rmdir nested; ln -s .. nested",
	} {
		if ok, output := succeeds(t, s, policy, own, script); !ok {
			t.Errorf("%s failed: %s", script, output)
		}
	}
	policy.Writable = append(policy.Writable, nested)
	for _, script := range []string{
		"echo >../new", "echo >>../kept", "rm ../kept", "mkdir ../dir", "mv file ..", "echo >nested/new",
		`perl -e 'truncate "../kept", 0 or die $!'`, `perl -e 'truncate "nested/kept", 0 or die $!'`,
		`perl -MFcntl -e 'sysopen F, "../kept", O_RDONLY|O_TRUNC or die $!'`,
	} {
		if ok, output := succeeds(t, s, policy, own, script); ok || !strings.Contains(strings.ToLower(output), refusal) {
			t.Errorf("%s was not refused with %q: %s", script, refusal, output)
		}
	}
	if ok, _ := succeeds(t, s, policy, own, fmt.Sprintf("echo >/proc/%d/root%s/new", os.Getpid(), outside)); ok {
		t.Error("a command wrote through another process's root")
	}
	if ok, _ := succeeds(t, s, policy.ReadOnly(), own, "echo >file"); ok {
		t.Error("a read-only command wrote")
	}
	if gaps, err := s.prove(outside); err != nil || len(gaps) > 0 {
		t.Errorf("the proof found %v, %v", gaps, err)
	}
	checkHides(t, s)
	must(t, os.WriteFile(filepath.Join(outside, "by-the-caller"), nil, 0o600))
}

func TestLandlockConfines(t *testing.T) {
	for _, abi := range []int{1, abiRefer, abiScopes, 0} {
		s := Sandbox{Kind: Landlock, ABI: min(abi, Sandbox{}.abi())}
		t.Run(fmt.Sprint("ABI ", abi), func(t *testing.T) {
			checkConfines(t, s, s.Refusal())
			own := t.TempDir()
			const script = `mkdir c; echo >c/f; perl -e 'truncate "c/f", 0 and rename "c/f", "f" or die $!'; [ ! -s f ]`
			if ok, output := succeeds(t, s, Policy{Writable: []string{own}}, own, script); !ok {
				t.Errorf("its own file was not truncated and moved: %s", output)
			}
		})
	}
}

func TestASeatbeltProfileGrantsThePolicyAndNoMore(t *testing.T) {
	self, err := os.Executable()
	must(t, err)
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	checkConfines(t, Sandbox{Kind: Seatbelt, Program: self}, Sandbox{Kind: Landlock}.Refusal())
}

func TestABwrapThatConfinesNothingIsPassedOver(t *testing.T) {
	for _, script := range []string{`while [ "$1" != -- ]; do shift; done; shift; exec "$@"`, "exit 0", "exit 1"} {
		bwrap := filepath.Join(t.TempDir(), "bwrap")
		must(t, os.WriteFile(bwrap, []byte("#!/bin/sh\n"+script), 0o700))
		if s, err := Choose(bwrap, t.TempDir()); err != nil || s.Kind != Landlock {
			t.Errorf("%s: chose %v, %v", script, s, err)
		}
	}
}

func TestNoSandboxStartsNothing(t *testing.T) {
	cmd := exec.Command("true")
	if err := (Sandbox{}).Start(cmd, Policy{}); err == nil || cmd.Process != nil {
		t.Error("the command started")
	}
}

// A process has one listener at most, so the proof runs in a copy of this test, whose sandbox has taken it.
func TestWhatNoMonitorCanJudgeIsAGap(t *testing.T) {
	s := Sandbox{Kind: Landlock, ABI: 1}
	if dir := os.Getenv("PROVE_IN"); dir != "" {
		gaps, err := s.prove(dir)
		if err != nil || !slices.Equal(gaps, []Gap{Sockets, Moves, Signals}) {
			t.Errorf("the proof found %v, %v", gaps, err)
		}
		return
	}
	cmd := exec.Command(os.Args[0], "-test.run", t.Name())
	cmd.Env = append(os.Environ(), "PROVE_IN="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	must(t, onDisposableThread(func() error {
		if err := errors.Join(forgoPrivileges(), (&monitor{moves: true}).install()); err != nil {
			return err
		}
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%w: %s", err, output)
		}
		return nil
	}))
}

func TestNoCommandMaySignalEveryProcess(t *testing.T) {
	for target, want := range map[int]bool{-1: false, 1: false, os.Getpid(): false, os.Getppid(): false, 0: true, 1 << 30: true} {
		if maySignal(target) != want {
			t.Errorf("maySignal(%d) is not %v", target, want)
		}
	}
}
