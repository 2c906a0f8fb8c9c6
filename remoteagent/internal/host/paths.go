package host

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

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
