package workspace

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// GitVersion returns what the git on env's PATH calls itself, or why it cannot be used.
func GitVersion(ctx context.Context, env []string) (string, error) {
	return git.New(env, "/").Version(ctx)
}

// Check reports what a worktree of root would lack, and changes nothing. It
// has nothing to say outside a repository.
func (m *Manager) Check(ctx context.Context, root string) (checks []jobs.Check) {
	repo, err := git.Find(ctx, m.env(), root)
	if err != nil {
		return nil
	}
	warn := func(detail, advice string) {
		checks = append(checks, jobs.Check{Name: "worktrees", Level: jobs.LevelWarn, Detail: detail, Advice: advice})
	}
	var empty []string
	submodules, _ := repo.Submodules(ctx) // Describe reports a broken index
	for _, sub := range submodules {
		if !exists(filepath.Join(repo.Top, sub.Path, ".git")) {
			empty = append(empty, sub.Path)
		}
	}
	if len(empty) > 0 {
		warn("these submodules would be empty: "+some(empty), "run `git submodule update --init --recursive` in the computer's root")
	}
	files := lfsFiles(ctx, repo)
	pointers := slices.DeleteFunc(slices.Clone(files), func(f string) bool { return !isLFSPointer(filepath.Join(repo.Top, f)) })
	if len(files) > 0 && !repo.Has("git-lfs") {
		warn("the project uses Git LFS, which is not installed", "install git-lfs on the computer")
	} else if len(pointers) > 0 {
		warn("these files hold only their Git LFS pointer: "+some(pointers),
			"run `git lfs install` and `git lfs pull` in the computer's root")
	}
	if checks == nil {
		return []jobs.Check{{Name: "worktrees", Level: jobs.LevelOK, Detail: "no submodule or Git LFS file is missing"}}
	}
	return checks
}
