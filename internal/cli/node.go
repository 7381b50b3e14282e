package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"troupe/internal/config"
	"troupe/internal/machines"
	"troupe/internal/run"
)

// maxStart fits in any pipe before its reader has begun.
const maxStart = 4096

func newNodeCmd() *cobra.Command {
	var start machines.Start
	var join string
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Work on this machine for the daemons of a NATS cluster",
		Long: "Take worktree runs and checks from the daemons that use a NATS cluster as the same user, until stopped. Workers\n" +
			"get this environment and its key. The credentials are in the URL, or better in " + machines.CredentialsFile + " in TROUPE_HOME.",
		Example: "  troupe node --join tls://nats.example.com:4222 --slots 8",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // cobra's own error would repeat the password
				return usagef("give the cluster's URL with --join")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := checkNodeFlags(cmd, start.Name, start.Slots); err != nil {
				return err
			}
			return becomeNode(start, join)
		},
	}
	cmd.Flags().StringVar(&join, "join", "", "the cluster's `URL` (default: the setting \"cluster\")")
	nodeFlags(cmd, &start.Name, &start.Slots)
	return cmd
}

func becomeNode(start machines.Start, join string) error {
	troupeHome, err := usersHome()
	if err != nil {
		return err
	}
	cfg, err := config.Load(string(troupeHome), "")
	if err != nil {
		return run.AsError(err, run.InvalidRequest)
	}
	url, credentials := cfg.Cluster, cfg.ClusterCredentials
	if join != "" {
		if url, credentials, err = config.ParseCluster(join); err != nil {
			return usagef("--join: %w", err)
		} else if url == cfg.Cluster {
			credentials = cmp.Or(credentials, cfg.ClusterCredentials)
		}
	} else if url == "" {
		return usagef("give --join a NATS cluster's URL, or set `cluster` in %s; without a cluster, run `troupe machine add` on your own machine", troupeHome.Settings())
	}
	host, _ := os.Hostname() // NameFor has a name for none
	start.Name, start.URL, start.Credentials = cmp.Or(start.Name, machines.NameFor(host)), url, string(credentials)
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool { return config.HasClusterLogin(pair, url) })
	return execNode(start, withoutCredentials(env, join, string(credentials)))
}

// withoutCredentials drops the variables that the URL or its password may have come from.
func withoutCredentials(env []string, url, credentials string) []string {
	const distinct = 8 // a shorter password may be part of any path
	password := credentials[strings.Index(credentials, ":")+1:]
	return slices.DeleteFunc(env, func(pair string) bool {
		_, value, _ := strings.Cut(pair, "=")
		return password != "" && (value == password || value == credentials || strings.Contains(value, password+"@") ||
			len(password) >= distinct && strings.Contains(value, password) || strings.Contains(url, "@") && strings.Contains(value, url))
	})
}

// execNode replaces this process, and with it the arguments that any other can read. The node gets its start on a pipe.
func execNode(start machines.Start, env []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	line, _ := json.Marshal(start) // it has only text and numbers
	if len(line) >= maxStart {
		return usagef("the URL is longer than %d bytes; put its credentials in %s in TROUPE_HOME", maxStart, machines.CredentialsFile)
	}
	var pipe [2]int // unlike os.Pipe's, these last through an exec
	if err := syscall.Pipe(pipe[:]); err != nil {
		return err
	}
	_, err = syscall.Write(pipe[1], append(line, '\n'))
	if err = errors.Join(err, syscall.Close(pipe[1])); err != nil {
		return err
	}
	return syscall.Exec(self, []string{os.Args[0], machines.NodeCommand, strconv.Itoa(pipe[0])}, env)
}
