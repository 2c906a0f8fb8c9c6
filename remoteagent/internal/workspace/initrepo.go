package workspace

import (
	"context"
	"os"
	"path/filepath"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// initRepo makes an empty repository at top that reads another's objects.
// like is any object id of theirs.
func (m *Manager) initRepo(ctx context.Context, top, like, objects string, shallow []string) (git.Repo, error) {
	gitDir := filepath.Join(top, ".git")
	repo := git.At(m.env(), git.Layout{Top: top, GitDir: gitDir, CommonDir: gitDir})
	if err := m.gitInit(ctx, top, like); err != nil {
		return repo, err
	}
	if len(shallow) > 0 {
		if err := writeLines(filepath.Join(gitDir, "shallow"), shallow...); err != nil {
			return repo, err
		}
	}
	return repo, writeLines(alternatesPath(gitDir), objects)
}

func (m *Manager) gitInit(ctx context.Context, dir, like string, options ...string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	hash := "sha1"
	if len(like) == 64 {
		hash = "sha256"
	}
	return git.New(m.env(), dir).Env("GIT_DEFAULT_HASH="+hash).Run(ctx, append([]string{"init", "--quiet", "--template="}, options...)...)
}

func alternatesPath(gitDir string) string {
	return filepath.Join(gitDir, "objects", "info", "alternates")
}
