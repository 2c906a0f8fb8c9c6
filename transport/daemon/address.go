// Package daemon runs per-user background servers on private unix sockets:
// one for each address and host, started on first use and gone when idle.
package daemon

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var (
	// ErrRunning is Listen's error when another daemon has the address.
	ErrRunning = errors.New("the daemon is already running")
	// ErrNotRunning is Dial's error when no daemon has the address.
	ErrNotRunning = errors.New("the daemon is not running")
)

// Address names a daemon. Whoever may write in Dir may command it.
type Address struct {
	// Dir is the daemon's state folder. Several hosts may share it.
	Dir string
	// Name tells apart the daemons of one folder.
	Name string
}

// LogFile holds the output of the daemon that Start started on this host.
func (a Address) LogFile() string {
	host, _ := os.Hostname()
	return filepath.Join(a.Dir, url.PathEscape(a.Name+"."+host)+".log")
}

// Hosts lists the hosts that have a daemon's log in dir. The daemons' names must have no dot.
func Hosts(dir string) (hosts []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, isLog := strings.CutSuffix(entry.Name(), ".log")
		if _, host, ok := strings.Cut(name, "."); ok && isLog && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// proofFile is the empty file that a client opens for writing.
func (a Address) proofFile() string { return filepath.Join(a.Dir, "access") }

// makeDir creates the state folder, or closes an existing one to other users.
func (a Address) makeDir() error {
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return fmt.Errorf("create the state folder: %w", err)
	}
	info, err := os.Stat(a.Dir)
	if err == nil && info.Mode().Perm() != 0o700 {
		err = os.Chmod(a.Dir, 0o700)
	}
	if err != nil {
		return fmt.Errorf("make the state folder private: %w", err)
	}
	return nil
}

// files is the common start of the paths of a daemon's socket and locks.
//
// They lie outside Dir, in a folder of this host alone, because Dir may be too
// long for a socket, shared between hosts, and on a file system without locks.
type files string

func (f files) folder() string    { return filepath.Dir(string(f)) }
func (f files) socket() string    { return string(f) + ".sock" }
func (f files) lifeLock() string  { return string(f) + ".lock" }
func (f files) startLock() string { return string(f) + ".start" }

// files reads no environment variable, since two sessions of one user must agree. The name
// includes the state folder's inode, so a folder that is made anew gets a daemon of its own.
func (a Address) files() (files, error) {
	dir, err := filepath.Abs(a.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	folder, err := privateFolder("/tmp", "/var/tmp")
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %d %q", dir, info.Sys().(*syscall.Stat_t).Ino, a.Name))
	return files(fmt.Sprintf("%s/%x", folder, sum[:12])), nil
}

// privateFolder returns this user's own folder in the first parent that can
// hold one.
func privateFolder(parents ...string) (string, error) {
	var failures error
	for _, parent := range parents {
		folder := filepath.Join(parent, fmt.Sprintf("packetflow-%d", os.Geteuid()))
		err := ensurePrivate(folder)
		if err == nil {
			return folder, nil
		}
		failures = errors.Join(failures, err)
	}
	// The failures are not wrapped, or a missing parent would read as a missing state folder.
	return "", errors.New("find a private folder for the daemon's socket: " + failures.Error())
}

func ensurePrivate(folder string) error {
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(folder)
	switch {
	case err != nil:
		return err
	case !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid():
		return fmt.Errorf("%s is not a folder of yours: have it removed", folder)
	case info.Mode().Perm() != 0o700:
		return os.Chmod(folder, 0o700)
	}
	return nil
}

// isAt reports whether path still names the open file.
func isAt(file *os.File, path string) bool {
	open, err := file.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(open, named)
}
