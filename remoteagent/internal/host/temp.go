package host

import (
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/remoteagent/internal/process"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
)

// maxTempPath leaves room for the unix sockets that tools make in TMPDIR, whose
// whole path may have little more than 100 bytes.
const maxTempPath = 48

// tempFolder is a job's own folder. It holds TMPDIR, what commands put in their
// private /tmp, and the roll of running commands.
type tempFolder struct {
	// name is short, and is in the job's claim. It is the folder itself, or a
	// link to it if the user keeps temp files elsewhere.
	name string
	real string
}

// newTempName names a job's folder before its environment is known.
func newTempName() string {
	parent := writableFolder("/tmp")
	if parent == "" {
		parent = os.TempDir()
	}
	return filepath.Join(parent, sandbox.TempPrefix+strings.ToLower(rand.Text()[:10]))
}

// writableFolder returns a folder's real path, or "" if nothing can be made there.
func writableFolder(dir string) string {
	real, err := filepath.EvalSymlinks(dir + "/")
	if err != nil || !filepath.IsAbs(dir) || unix.Access(real, unix.W_OK|unix.X_OK) != nil {
		return ""
	}
	return real
}

// placeTemp puts the named folder in the user's own TMPDIR, which often has more
// room than /tmp, unless that has gone with the session that set it.
func placeTemp(name, preferred string) tempFolder {
	parent := writableFolder(preferred)
	if parent == "" {
		return tempFolder{name: name, real: name}
	}
	return tempFolder{name: name, real: filepath.Join(parent, filepath.Base(name))}
}

// dir is the job's TMPDIR.
func (t tempFolder) dir() string {
	if path := filepath.Join(t.real, "tmp"); len(path) <= maxTempPath {
		return path
	}
	return filepath.Join(t.name, "tmp")
}

func (t tempFolder) make() (err error) {
	if t.real != t.name {
		err = os.Symlink(t.real, t.name)
	}
	if err == nil {
		err = os.Mkdir(t.real, 0o700)
	}
	if err == nil {
		err = os.Mkdir(t.dir(), 0o700)
	}
	if err != nil {
		return fmt.Errorf("make the job's temp folder: %w", err)
	}
	return nil
}

// removeTemp ends the commands that a job's folder still lists, and removes it
// with any read-only folders in it.
func removeTemp(name string) {
	if !strings.HasPrefix(filepath.Base(name), sandbox.TempPrefix) {
		return
	}
	dir := name
	if target, err := os.Readlink(name); err == nil && filepath.Base(target) == filepath.Base(name) {
		dir = target
		defer os.Remove(name)
	}
	if !isOurs(dir) { // after a restart has emptied /tmp, anyone may take the name
		return
	}
	process.SweepRoll(dir)
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

// linkStock is the folder for sandbox.Policy's Stock. It goes with the daemon.
func (h *Host) linkStock() string { return filepath.Join(h.stateDir, "links") }

func onOneFileSystem(a, b string) bool {
	var first, second unix.Stat_t
	return unix.Stat(a, &first) == nil && unix.Stat(b, &second) == nil && first.Dev == second.Dev
}

// isOurs reports whether path is a folder, and not a link, that this user owns.
func isOurs(path string) bool {
	var info unix.Stat_t
	return unix.Lstat(path, &info) == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR && int(info.Uid) == os.Geteuid()
}
