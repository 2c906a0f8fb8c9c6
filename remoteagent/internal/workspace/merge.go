package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Merge puts a change on a branch, and merges it with the working tree as it
// stands. The whole merge is worked out aside, so a conflict changes no file.
func (m *Manager) Merge(ctx context.Context, req jobs.Merge, pack io.Reader) (jobs.Merged, error) {
	var merged jobs.Merged
	if err := git.CheckIDs(req.Base, req.Commit); err != nil {
		return merged, err
	}
	repo, err := git.Find(ctx, m.env(), req.Dir)
	if err != nil {
		return merged, err
	}
	if err := m.unpack(ctx, repo.CommonDir, pack, "--strict"); err != nil {
		return merged, fmt.Errorf("the work was not taken, since it is damaged, unsafe, or rests on commits that `git fetch` has yet to bring here: %w", err)
	}
	unlock, err := m.lock(ctx, repo.GitDir+" merge")
	if err != nil {
		return merged, err
	}
	defer unlock()
	dir, remove, err := m.scratch()
	if err != nil {
		return merged, err
	}
	defer remove()
	repo.Git = repo.Config("core.protectHFS=true", "core.sparseCheckout=false")
	change, err := checkChange(ctx, repo, req, dir)
	if err != nil {
		return merged, err
	}
	if merged.Branch, merged.Own, err = keepOnBranch(ctx, repo, req); err != nil {
		return merged, err
	}
	if err := mergeFiles(ctx, repo, req, change, dir, &merged); err != nil {
		return merged, fmt.Errorf("cannot apply the work, which is on the branch %s: %w", merged.Branch, err)
	}
	return merged, nil
}

// checkChange lists a change, once git has agreed that it could check it out.
func checkChange(ctx context.Context, repo git.Repo, req jobs.Merge, dir string) ([]git.Entry, error) {
	if present, err := repo.Present(ctx, []string{req.Base, req.Commit}); err != nil {
		return nil, err
	} else if len(present) != 2 {
		return nil, errors.New("the computer did not send the commits of the change")
	}
	if err := repo.Env("GIT_INDEX_FILE="+filepath.Join(dir, "check")).Run(ctx, "read-tree", req.Commit); err != nil {
		return nil, fmt.Errorf("the work is unsafe to apply: %w", err)
	}
	change, err := repo.Compare(ctx, req.Base, req.Commit)
	for _, entry := range change {
		if !filepath.IsLocal(entry.Path) || inGitDir(entry.Path) {
			return nil, fmt.Errorf("the work is unsafe to apply: it names the path %q", entry.Path)
		}
	}
	return change, err
}

// keepOnBranch gives the commit a branch. It never moves one that exists.
func keepOnBranch(ctx context.Context, repo git.Repo, req jobs.Merge) (branch string, own bool, err error) {
	name := sharedName
	if req.Job != "" && req.Job != sharedName {
		name = safeName(req.Job)
	}
	base, err := repo.Resolve(ctx, baseRef(safeName(req.Run)))
	if err != nil {
		return "", false, err
	}
	branch = branchPrefix(safeName(req.Run)) + name
	tip, err := repo.Resolve(ctx, "refs/heads/"+branch)
	if err == nil && tip != "" && tip != req.Commit {
		branch += "-" + req.Commit[:12]
		tip, err = repo.Resolve(ctx, "refs/heads/"+branch)
	}
	if err == nil && tip != req.Commit {
		err = repo.Run(ctx, "update-ref", "refs/heads/"+branch, req.Commit, "")
	}
	return branch, base != "", err
}

func mergeFiles(ctx context.Context, repo git.Repo, req jobs.Merge, change []git.Entry, dir string, merged *jobs.Merged) error {
	repo, err := repo.Scratch(dir)
	if err != nil {
		return err
	}
	ours, err := stageForMerge(ctx, repo, change)
	if err != nil {
		return err
	}
	result, conflicts, err := mergeTrees(ctx, repo, req.Base, ours, req.Commit, dir)
	if err != nil || len(conflicts) > 0 {
		merged.Conflict, merged.Files = true, conflicts
		return err
	}
	changed, err := repo.Compare(ctx, ours, result)
	if err != nil || len(changed) == 0 {
		return err
	}
	for _, entry := range changed {
		if entry.Mode == git.ModeSubmodule {
			merged.Notices = append(merged.Notices, fmt.Sprintf("the change puts the submodule %s at %.12s: check that out yourself", entry.Path, entry.ID))
		}
	}
	merged.Files = paths(changed)
	// Git first checks that no file has changed since it was staged. After
	// that, stopping would leave half a change.
	return repo.Env("GIT_LFS_SKIP_SMUDGE=0").Run(context.WithoutCancel(ctx), "read-tree", "-m", "-u", ours, result)
}

// stageForMerge returns the working tree. It includes ignored files that lie
// where the change adds one, which git would overwrite without a word.
func stageForMerge(ctx context.Context, repo git.Repo, change []git.Entry) (string, error) {
	tree, err := repo.Stage(ctx, nil, func(string) {})
	if err != nil {
		return "", err
	}
	var inTheWay []string
	for _, entry := range change {
		if entry.Status != "D" && entry.Mode != git.ModeSubmodule {
			inTheWay = append(inTheWay, obstacles(repo.Top, entry.Path)...)
		}
	}
	if len(inTheWay) == 0 {
		return tree, nil
	}
	if _, err := repo.Feed(ctx, strings.Join(inTheWay, "\x00")+"\x00", "update-index", "--add", "-z", "--stdin"); err != nil {
		return "", err
	}
	return repo.Text(ctx, "write-tree")
}

// obstacles lists the files and links that writing a file at path would
// replace: one on the way to it, or all that lie below it.
func obstacles(top, path string) []string {
	walked := ""
	for part := range strings.SplitSeq(path, "/") {
		walked = filepath.Join(walked, part)
		if info, err := os.Lstat(filepath.Join(top, walked)); err != nil {
			return nil
		} else if !info.IsDir() {
			return []string{walked}
		}
	}
	var below []string
	_ = fs.WalkDir(os.DirFS(top), path, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !inGitDir(file) {
			below = append(below, file)
		}
		return nil
	})
	return below
}

// mergeTrees merges in an empty folder, which any git can do, and returns
// the tree or the paths that conflict.
func mergeTrees(ctx context.Context, repo git.Repo, base, ours, theirs, dir string) (tree string, conflicts []string, err error) {
	empty := filepath.Join(dir, "merge")
	if err := os.Mkdir(empty, 0o700); err != nil {
		return "", nil, err
	}
	aside := repo.In(empty).Env("GIT_WORK_TREE="+empty, "GIT_INDEX_FILE="+empty+".index").WithoutLFS().Config("merge.directoryRenames=false")
	if err := aside.Run(ctx, "read-tree", ours); err != nil {
		return "", nil, err
	}
	failure := aside.Run(ctx, "merge-recursive", base, "--", ours, theirs)
	if failure == nil {
		tree, err = aside.Text(ctx, "write-tree")
		return tree, nil, err
	}
	unmerged, err := aside.List(ctx, "ls-files", "-z", "--unmerged")
	if err != nil || len(unmerged) == 0 {
		return "", nil, failure
	}
	for _, line := range unmerged {
		_, path, _ := strings.Cut(line, "\t")
		conflicts = append(conflicts, path)
	}
	return "", slices.Compact(conflicts), nil
}
