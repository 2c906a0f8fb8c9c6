package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A job's change is its files as they stand. This file takes from the job's own git
// folder what those cannot tell: which ignored files it tracks, and the work that
// it has set aside. It reads the index, the reflogs and the objects, and no setting.

// takeFromJobGit goes before the staging of t's files in repo. What fails here
// must not cost the job its commit, so it is only told to notice.
func (m *Manager) takeFromJobGit(ctx context.Context, repo git.Repo, t *tree, notice func(string)) {
	if !exists(t.lentMark()) {
		return
	}
	if err := followIndex(ctx, repo, t); err != nil {
		notice("the job's git index cannot be read, so its change has no ignored file that it added: " + err.Error())
	}
	head := lastOf(reflog(t, "HEAD"))
	if head != "" && head != t.Head && !descends(ctx, withJobObjects(repo, t), head, t.Head) {
		notice("the job left git at a commit that does not follow from its start: check that its change undoes no earlier work")
	}
	branches, err := m.saveSetAside(ctx, t)
	const aside = "what the job left in a stash or on another branch is no part of its change"
	switch {
	case err != nil:
		notice(fmt.Sprintf("%s, and stays in %s: %v", aside, t.jobGitDir(), err))
	case len(branches) > 0:
		notice(fmt.Sprintf("%s. In %s it was saved on %s", aside, t.CommonDir, some(branches)))
	}
}

// withJobObjects returns repo with the job's objects in view.
func withJobObjects(repo git.Repo, t *tree) git.Repo {
	repo.Git = repo.Env("GIT_ALTERNATE_OBJECT_DIRECTORIES=" + git.Quote(filepath.Join(t.jobGitDir(), "objects")))
	return repo
}

func descends(ctx context.Context, repo git.Repo, commit, from string) bool {
	return repo.Run(ctx, "merge-base", "--is-ancestor", from, commit) == nil
}

// followIndex makes repo's index track the ignored files that the job's does. It
// also brings back the files that the job's sparse checkout hid, which it has not removed.
func followIndex(ctx context.Context, repo git.Repo, t *tree) error {
	index := filepath.Join(t.jobGitDir(), "index")
	theirs, err := os.Lstat(index)
	if err != nil || !theirs.Mode().IsRegular() {
		return nil
	}
	ours, err := os.Stat(filepath.Join(t.GitDir, "index"))
	if err == nil && ours.Size() == theirs.Size() && ours.ModTime().Equal(theirs.ModTime()) {
		return nil // the job has not used it
	}
	job := withJobObjects(repo, t).Env("GIT_INDEX_FILE=" + index)
	if err := unhideSparse(ctx, repo, job); err != nil {
		return err
	}
	list := []string{"ls-files", "-z", "--cached", "--ignored", "--exclude-standard"}
	wanted, err := job.List(ctx, list...)
	if err != nil {
		return err
	}
	tracked, err := repo.List(ctx, list...)
	if err != nil {
		return err
	}
	foreign := setOf(t.Foreign)
	added := slices.DeleteFunc(without(wanted, tracked), func(name string) bool {
		info, err := os.Lstat(filepath.Join(t.Top, name))
		for name != "." && name != "/" && !foreign[name] {
			name = path.Dir(name)
		}
		return err != nil || info.IsDir() || foreign[name]
	})
	return errors.Join(repo.Update(ctx, added, "--add", "--replace"), repo.Update(ctx, without(tracked, wanted), "--force-remove"))
}

func unhideSparse(ctx context.Context, repo git.Repo, job git.Git) error {
	theirs, err := job.Index(ctx)
	hidden := map[string]bool{}
	for _, entry := range theirs {
		if entry.SkipWorktree && !exists(filepath.Join(repo.Top, entry.Path)) {
			hidden[entry.Path] = true
		}
	}
	if err != nil || len(hidden) == 0 {
		return err
	}
	ours, err := repo.Index(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range ours {
		if hidden[entry.Path] && !entry.SkipWorktree {
			names = append(names, entry.Path)
		}
	}
	return repo.CheckOut(ctx, names)
}

// reflog lists the commits that one of the job's refs has been at, the oldest
// first. For the stash those are its entries. A ref that the job never moved has none.
func reflog(t *tree, ref string) (commits []string) {
	const maxReflog = 4 << 20
	file := filepath.Join(t.jobGitDir(), "logs", ref)
	info, err := os.Lstat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxReflog {
		return nil
	}
	text, _ := os.ReadFile(file)
	for line := range strings.Lines(string(text)) {
		fields := strings.Fields(line)
		if len(fields) > 1 && git.CheckIDs(fields[1]) == nil && strings.Trim(fields[1], "0") != "" {
			commits = append(commits, fields[1])
		}
	}
	return commits
}

func lastOf(commits []string) string {
	if len(commits) == 0 {
		return ""
	}
	return commits[len(commits)-1]
}

// setAside lists the job's stash entries and branches that are no part of the
// history of its HEAD, and that the root's repository lacks.
func (m *Manager) setAside(ctx context.Context, t *tree) ([]string, error) {
	tips := reflog(t, "refs/stash")
	_ = fs.WalkDir(os.DirFS(filepath.Join(t.jobGitDir(), "logs")), "refs/heads", func(ref string, _ fs.DirEntry, _ error) error {
		tips = append(tips, lastOf(reflog(t, ref)))
		return nil
	})
	head := lastOf(reflog(t, "HEAD"))
	tips = without(sorted(tips), []string{"", head})
	repo := m.repo(t)
	saved, err := repo.Present(ctx, tips)
	return slices.DeleteFunc(without(tips, saved), func(tip string) bool {
		return head != "" && descends(ctx, withJobObjects(repo, t), head, tip)
	}), err
}

// holdsSetAside reports whether a job that nobody saw end has work that only its git folder holds.
func (m *Manager) holdsSetAside(ctx context.Context, t *tree) bool {
	if !exists(t.lentMark()) {
		return false
	}
	tips, err := m.setAside(ctx, t)
	return err != nil || len(tips) > 0
}

func (t *tree) asideBranch(tip string) string {
	return fmt.Sprintf("%s%s-aside-%.8s", branchPrefix(t.Run), t.Name, tip)
}

// saveSetAside puts that work on branches of the run, and returns them. It travels
// as a pack, so that git checks each object.
func (m *Manager) saveSetAside(ctx context.Context, t *tree) (branches []string, err error) {
	tips, err := m.setAside(ctx, t)
	if err != nil {
		return nil, err
	}
	kept, err := m.settleEarlierStash(ctx, t)
	if err != nil {
		return nil, err
	}
	source := withJobObjects(m.repo(t), t)
	source.CommonDir = t.jobGitDir() // where its Git LFS content lies
	for _, tip := range slices.Concat(tips, kept) {
		in, out := io.Pipe()
		go func() {
			out.CloseWithError(writePack(ctx, source, jobs.Pack{Want: []string{tip}}, []string{t.Head}, out))
		}()
		err := m.unpack(ctx, t.CommonDir, in, "--strict")
		in.Close()
		if err != nil {
			return nil, err
		}
		branch := t.asideBranch(tip)
		if err := m.repo(t).Run(ctx, "update-ref", "refs/heads/"+branch, tip); err != nil {
			return nil, err
		}
		branches = append(branches, branch)
	}
	return branches, nil
}
