// Package machines joins other machines to this one: those that the user adds through ssh, or a NATS cluster.
package machines

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"troupe/internal/cluster"
	"troupe/internal/home"
	"troupe/internal/render"
	"troupe/internal/run"
)

const (
	recordsFile = "machines.json"
	// namesFile has the nodes of a cluster as the daemon last knew them, for completion.
	namesFile = "cluster-nodes"
	// MaxSlots is the most that a node may be given.
	MaxSlots = 1000
)

// Record is a machine that the user has added.
type Record struct {
	Name string `json:"name"`
	// Host is as the user gave it to ssh.
	Host     string `json:"host"`
	Platform string `json:"platform"`
	// Slots is 0 if the node chooses.
	Slots int `json:"slots,omitempty"`
	// Home is that machine's TROUPE_HOME.
	Home string `json:"home"`
	// Added tells one `machine add` from the next, each of which starts the node anew.
	Added int64 `json:"added"`
}

// Files are the directories that troupe has made for the record, on its machine.
func (r Record) Files() []string {
	return []string{path.Join(r.Home, "nodes", r.Name), path.Join(r.Home, "bin", r.Name)}
}

func (r Record) program(version string) string {
	return path.Join(r.Home, "bin", r.Name, "troupe-"+version)
}

// Records are the added machines, by name.
func Records(troupeHome home.Dir) (records []Record, _ error) {
	text, err := os.ReadFile(troupeHome.Join(recordsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(text, &records)
	}
	for _, r := range records {
		err = errors.Join(err, cluster.CheckName(r.Name), checkHost(r.Host))
	}
	if err != nil {
		return nil, run.Errorf(run.InvalidRequest, "cannot read %s (%v); remove it, and add the machines again", troupeHome.Join(recordsFile), err)
	}
	return records, nil
}

// updateRecords replaces the file whole, and removes it with its last machine.
func updateRecords(troupeHome home.Dir, change func([]Record) ([]Record, error)) error {
	file := troupeHome.Join(recordsFile)
	lock := flock.New(troupeHome.Join("machines.lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	records, err := Records(troupeHome)
	if err == nil {
		records, err = change(records)
	}
	if err != nil {
		return err
	} else if len(records) == 0 {
		return os.Remove(file)
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Name, b.Name) })
	draft, err := os.OpenFile(file+".new", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(draft)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(records), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), file)
}

// Remove forgets an added machine, and leaves what it has.
func Remove(troupeHome home.Dir, name string) (removed Record, _ error) {
	err := updateRecords(troupeHome, func(records []Record) ([]Record, error) {
		i := slices.IndexFunc(records, func(r Record) bool { return strings.EqualFold(r.Name, name) })
		switch {
		case i >= 0:
			removed = records[i]
			return slices.Delete(records, i, i+1), nil
		case name == run.Here:
			return nil, run.Errorf(run.InvalidRequest, "that is this machine; to keep worktree runs off it, set `workers: 0` in %s", troupeHome.Settings())
		case len(records) == 0:
			return nil, run.Errorf(run.InvalidRequest, "no machine has been added; a node of a cluster gets no work once its `troupe node` is stopped, and is listed until the daemon exits")
		}
		return nil, run.Errorf(run.InvalidRequest, "no added machine is called %.60q; there is %s", name, render.List(namesOf(records)))
	})
	return removed, err
}

func namesOf(records []Record) (names []string) {
	for _, r := range records {
		names = append(names, r.Name)
	}
	return names
}

// Names are the added machines and the cluster's last known nodes, without asking a daemon.
func Names(troupeHome home.Dir) (added, joined []string) {
	records, _ := Records(troupeHome)
	text, _ := os.ReadFile(troupeHome.Join(namesFile))
	return namesOf(records), slices.DeleteFunc(strings.Fields(string(text)), func(name string) bool { return cluster.CheckName(name) != nil })
}

// NameFor makes a node's name of a host's: its first label, or all of an address.
func NameFor(host string) string {
	host = strings.TrimSuffix(strings.TrimPrefix(host, "ssh://"), "/")
	host = host[strings.LastIndex(host, "@")+1:]
	if bare, _, err := net.SplitHostPort(host); err == nil {
		host = bare
	}
	if host = strings.Trim(host, "[]"); net.ParseIP(host) == nil {
		host, _, _ = strings.Cut(host, ".")
	}
	name := strings.Trim(render.Cut(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '_' {
			return r
		}
		return '-'
	}, strings.ToLower(host)), 32), "-")
	if cluster.CheckName(name) != nil {
		return "node"
	}
	return name
}

// DefaultSlots suits workers that wait for their model about half of the time.
func DefaultSlots() int { return min(2*runtime.NumCPU(), 16) }
