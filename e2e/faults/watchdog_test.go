package faults

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"troupe/e2e/rig"
	"troupe/internal/scripted"
)

// killWithWatchdog leaves the runs interrupted, as a power cut would.
func killWithWatchdog(r *rig.Rig) {
	status := r.Status()
	signal(r.T, status.PID, syscall.SIGSTOP) // or it would start another watchdog
	signal(r.T, status.Watchdog, os.Kill)
	signal(r.T, status.PID, os.Kill)
}

// listen has the setting `notify` write each event to a stream.
func listen(r *rig.Rig, settings string) *rig.Stream {
	path, events := filepath.Join(r.Home, "events"), rig.NewStream(r.T)
	rig.Must(r.T, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	rig.Must(r.T, err)
	r.T.Cleanup(func() { _ = pipe.Close() })
	go func() { _, _ = pipe.WriteTo(events) }()
	r.Configure(settings + `notify: echo "$TROUPE_EVENT key=$DEEPSEEK_API_KEY $(cat) $TROUPE_TEXT." >"$HOME/events"` + "\n")
	return events
}

func TestADaemonComesBackByItselfUntilItKeepsCrashing(t *testing.T) {
	r := rig.Own(t)
	events, other := listen(r, ""), r.Project()
	here, there := r.Actor(), other.Actor()
	r.Spawn("--label", "here", here.Brief)
	other.Spawn("--label", "there", there.Brief)
	here.Next()
	there.Next()
	rig.Must(t, filepath.WalkDir(r.State(""), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path) // DSH may have removed it
			rig.Lacks(t, path+string(content), rig.Key)
		}
		return nil
	}))

	signal(t, r.Status().PID, os.Kill)
	here.Next().Reply(rig.Ask("Is $(touch ~/ran) `touch ~/ran` or " + rig.Key + " right?"))
	there.Next()
	events.Await("or [redacted] right?.\n")
	rig.Contains(t, events.String(), `question key= {"id":"`, `"label":"here","director":"shell"}`)
	rig.Equal(t, "the question ran as a command", r.Exists(r.Home+"/ran"), false)

	// With four more on record, the next is one too many.
	now := time.Now()
	crashes, err := json.Marshal([]time.Time{now, now, now, now, now})
	rig.Must(t, err)
	r.Write(r.State("run/crashes"), string(crashes))
	signal(t, r.Status().PID, os.Kill)
	events.Await("it keeps crashing (6 times in an hour)")
	rig.Equal(t, "the daemon", r.Status().PID, 0)
	r.Troupe("status").Exits(0).Prints("Needs you (2)", "here: asks: Is", "there in project", ": interrupted", "&& troupe wait --all", "crashes of the daemon: 6")

	waiting := other.Background("wait", "--all", "--here")
	there.Next().Reply(scripted.Fail(400, "no"))
	waiting.Wait().Exits(1)
	events.Await("troupe: nothing is running, 1 waiting for you")
	rig.Contains(t, events.String(), "\nfailure key= {", `"code":"model_error"`)
}
