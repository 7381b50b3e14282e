package sandbox

import (
	"io/fs"
	"slices"
)

// ordinarySockets, or those in them, start no process for their client, and programs take them for granted.
var ordinarySockets = []string{
	// Names of hosts and users
	"/var/run/nscd", "/run/systemd/resolve", "/run/systemd/userdb", "/run/avahi-daemon", "/var/lib/sss/pipes",
	"/run/samba/winbindd", "/var/run/mDNSResponder",
	// Logs
	"/dev/log", "/run/systemd/journal", "/var/run/syslog",
	// Databases, which are as open on loopback
	"/var/run/postgresql", "/tmp/.s.PGSQL.5432", "/var/run/mysqld", "/var/lib/mysql/mysql.sock", "/tmp/mysql.sock", "/var/run/redis",
	// Nix builds in a sandbox of its own.
	"/nix/var/nix/daemon-socket",
}

// sockets are those of other programs that a command may reach, or their directories, without symlinks.
// A writable directory grants none, since /tmp holds tmux's and the SSH agent's.
func (p Policy) sockets() (paths []string) {
	known := resolver{}
	for _, path := range slices.Concat(ordinarySockets, p.Sockets) {
		if path, info := known.resolve(path); info != nil {
			paths = append(paths, path)
		}
	}
	for _, path := range p.Writable {
		if now, info := known.resolve(path); now == path && isSocket(info) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isSocket(info fs.FileInfo) bool { return info != nil && info.Mode().Type() == fs.ModeSocket }
