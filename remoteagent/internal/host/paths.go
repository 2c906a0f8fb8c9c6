package host

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

const tempPrefix = "packetflow-job-"

// expandHome makes absolute a path that starts with ~/ or is relative to the
// home folder. An empty path stays empty.
func expandHome(path string) string {
	if path == "" {
		return ""
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		path = path[1:]
	}
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(home, "/"), path)
}

// resolveRoot returns a root's absolute path, or fails with CodeInvalid.
func resolveRoot(root string) (string, error) {
	if root = expandHome(root); root == "" {
		return "", jobs.Errorf(jobs.CodeInvalid, "the job has no root: name a folder with --root")
	}
	info, err := os.Stat(root)
	problem := "is not a folder"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		problem = "does not exist"
	case err != nil:
		problem = "cannot be read (" + errors.Unwrap(err).Error() + ")"
	case info.IsDir():
		return root, nil
	}
	return "", jobs.Errorf(jobs.CodeInvalid, "the root %s %s on the computer: name another with --root, or use --sync", root, problem)
}

// newTempName names a job's temp folder. It is short, since tools make unix
// sockets there.
func newTempName() string {
	parent, err := filepath.EvalSymlinks(os.TempDir())
	if err != nil || !filepath.IsAbs(parent) { // TMPDIR has gone with the session that started the daemon
		parent = "/tmp"
	}
	return filepath.Join(parent, tempPrefix+strings.ToLower(rand.Text()[:10]))
}

// removeTemp removes a job's temp folder, with any read-only folders in it.
func removeTemp(dir string) {
	if !strings.HasPrefix(filepath.Base(dir), tempPrefix) || os.RemoveAll(dir) == nil {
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
