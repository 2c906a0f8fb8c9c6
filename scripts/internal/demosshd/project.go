package demosshd

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// Share commits files to a new repository in dir, and clones it under the same
// name in Home. The user's git settings, which may sign commits or run hooks,
// are left out.
func (s *Server) Share(ctx context.Context, files fs.FS, dir, message string) error {
	if err := os.CopyFS(dir, files); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"init"},
		{"add", "."},
		{"-c", "user.name=packetflow demo", "-c", "user.email=demo@example.org", "commit", "-m", message},
		{"clone", ".", filepath.Join(s.Home, filepath.Base(dir))},
	} {
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.Home, "GIT_CONFIG_NOSYSTEM=1"}
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("make the sample repository: %w\n%s", err, output)
		}
	}
	return nil
}
