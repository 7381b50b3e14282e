package machines

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"troupe/internal/cluster"
	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
	"troupe/internal/run"
)

// probeLimit bounds a look at a machine, whose login shell may never return.
const probeLimit = time.Minute

// Addition is a `troupe machine add`.
type Addition struct {
	Host string
	// Name and Slots are those of an earlier addition, if they are not set.
	Name  string
	Slots int
	// Binary is an executable or a release's archive, for another platform.
	Binary string
	Env    dsh.Env
	// Progress gets lines that are safe to show.
	Progress func(line string)
}

// Add puts troupe on a machine and proves it there, and only then records it.
func Add(ctx context.Context, troupeHome home.Dir, a Addition) (Record, error) {
	cfg, err := config.Load(string(troupeHome), "")
	if err != nil {
		return Record{}, run.AsError(err, run.InvalidRequest)
	} else if cfg.Cluster != "" {
		return Record{}, run.Errorf(run.InvalidRequest, "`cluster` is set in %s, so machines join that: run `troupe node --join %s` on this one",
			troupeHome.Settings(), cfg.Cluster)
	}
	records, err := Records(troupeHome)
	if err != nil {
		return Record{}, err
	}
	r, err := a.plan(records)
	if err != nil {
		return r, run.AsError(err, run.InvalidRequest)
	}
	if err := a.prepare(ctx, &r, cfg); err != nil {
		return r, run.Errorf(run.SetupFailed, "%s was not added: %v", a.Host, err)
	}
	r.Added = time.Now().UnixNano()
	return r, updateRecords(troupeHome, func(records []Record) ([]Record, error) {
		if _, err := a.plan(records); err != nil { // another `machine add` may have ended meanwhile
			return nil, run.AsError(err, run.InvalidRequest)
		}
		return append(slices.DeleteFunc(records, func(old Record) bool { return old.Host == r.Host || strings.EqualFold(old.Name, r.Name) }), r), nil
	})
}

// plan picks the name and the slots. Only a name that the user gives can move to another host.
func (a Addition) plan(records []Record) (Record, error) {
	if err := checkHost(a.Host); err != nil {
		return Record{}, err
	}
	r := Record{Host: a.Host, Name: a.Name, Slots: a.Slots}
	for _, old := range records {
		if old.Host == a.Host || strings.EqualFold(old.Name, a.Name) {
			r.Name, r.Slots = cmp.Or(r.Name, old.Name), cmp.Or(r.Slots, old.Slots)
		}
	}
	if r.Name == "" {
		r.Name = NameFor(a.Host)
		if i := slices.IndexFunc(records, func(old Record) bool { return strings.EqualFold(old.Name, r.Name) }); i >= 0 {
			return r, fmt.Errorf("%s is the name of %s; choose another with --name, or give that one to replace it", r.Name, records[i].Host)
		}
	}
	return r, cluster.CheckName(r.Name)
}

func (a Addition) prepare(ctx context.Context, r *Record, cfg config.Config) (err error) {
	show := func(line string) { a.Progress("  " + line) }
	a.Progress("connecting to " + a.Host)
	if r.Platform, r.Home, err = (ssh{host: a.Host, env: a.Env, mayPrompt: true}).probe(ctx, show); err != nil {
		return fmt.Errorf("%w\nremedy: see that `ssh %s uname` works; for a port, write ssh://HOST:PORT", err, a.Host)
	}
	if err := Reach(ctx, *r, a.Env); err != nil {
		return fmt.Errorf("the daemon cannot answer ssh's prompts, and without them: %w\n"+
			"remedy: put your key there with `ssh-copy-id %s`, and in your agent with `ssh-add`", err, a.Host)
	}
	version, err := Version()
	if err != nil {
		return err
	}
	program, err := findBuild(version, r.Platform, a.Binary)
	if err != nil {
		return err
	}
	batch := ssh{host: a.Host, env: a.Env}
	a.Progress(fmt.Sprintf("copying troupe for %s to %s (%d MB)", r.Platform, r.program(version), len(program)/1e6))
	if err := batch.install(ctx, r.program(version), program); err != nil {
		return err
	}

	a.Progress("running `troupe doctor` there")
	model, _ := run.ParseModel(cfg.Model) // without one, the machine's own settings decide
	start := startText(r.program(version), Start{Name: r.Name, Prove: true, Provider: model.Provider})
	proved := false
	err = batch.run(ctx, nodeScript, bytes.NewReader(start), func(line string) {
		if proved = proved || line == strings.TrimSpace(ReadyLine); !proved {
			show(line)
		}
	}, nil)
	if err == nil && !proved {
		return errors.New("troupe did not run there; see that nothing in its shell's start-up files reads standard input")
	}
	return err
}

// Reach proves that ssh gets to a machine as the daemon must, with no prompt.
func Reach(ctx context.Context, r Record, env dsh.Env) error {
	ctx, cancel := context.WithTimeoutCause(ctx, probeLimit, fmt.Errorf("it did not answer in %s", probeLimit))
	defer cancel()
	_, _, err := ssh{host: r.Host, env: env}.probe(ctx, nil)
	return err
}

// startText is what nodeScript and the node read first.
func startText(program string, start Start) []byte {
	encoded, _ := json.Marshal(start) // it has only text and numbers
	return fmt.Appendf(nil, "%s\n%s\n", program, encoded)
}
