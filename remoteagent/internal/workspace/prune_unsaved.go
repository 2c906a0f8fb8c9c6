package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// MarkFetched records that the user has taken a run's commit away.
func (m *Manager) MarkFetched(ctx context.Context, runID, commit string) error {
	if err := git.CheckIDs(commit); err != nil {
		return err
	}
	name := safeName(runID)
	unlock, err := m.lock(ctx, m.runDir(name))
	if err != nil {
		return err
	}
	defer unlock()
	r, err := load[run](m.runPath(name))
	if r == nil || slices.Contains(r.Fetched, commit) {
		return err
	}
	r.Fetched = append(r.Fetched, commit)
	return store(m.runPath(name), r)
}

// noteUnsaved sets item.Unsaved and item.LeftOut, by comparing t's files with commit. base
// is where the work began. Where git cannot tell, the files count as unsaved.
func (p *pruning) noteUnsaved(ctx context.Context, item *jobs.Leftover, t *tree, commit, base string) {
	if !exists(t.Top) {
		return
	}
	edited, left, err := p.uncommitted(ctx, t, commit)
	if err != nil && item.Kept == "" && !p.req.Force {
		item.Kept = "it may have unsaved edits, and git cannot tell: " + inGitsWords(err)
	}
	item.Unsaved = edited || err != nil
	item.LeftOut = left.String()
	if item.Unsaved || len(left) == 0 {
		return
	}
	changed, err := p.repo(t).Compare(ctx, base, commit)
	item.Unsaved = left.isWork(err != nil || len(changed) == 0)
}

// uncommitted reports whether t's files differ from a commit, and lists those that no commit could hold.
// That takes a copy of the index. A prune is most needed when the state folder's disk is full, so other disks are tried too.
func (m *Manager) uncommitted(ctx context.Context, t *tree, commit string) (edited bool, _ leftOut, first error) {
	for _, parent := range []string{m.scratchParent(), os.TempDir(), "/dev/shm"} {
		edited, left, err := m.compareFiles(ctx, t, commit, parent)
		if err == nil {
			return edited, left, nil
		}
		first = cmp.Or(first, err)
	}
	return false, nil, first
}

// compareFiles is uncommitted, with the copy of the index in a new folder in parent.
func (m *Manager) compareFiles(ctx context.Context, t *tree, commit, parent string) (edited bool, _ leftOut, _ error) {
	dir, remove, err := scratchIn(parent)
	if err != nil {
		return false, nil, err
	}
	defer remove()
	repo, err := m.repo(t).Scratch(dir)
	if err != nil {
		return false, nil, err
	}
	work, err := repo.StageSince(ctx, commit, t.Foreign, func(string) { edited = true })
	if err != nil {
		return false, nil, err
	}
	edited = edited || len(work.Changed) > 0 || len(editedSubmodules(ctx, repo, t.source())) > 0 ||
		m.holdsNewRepository(ctx, t, work.Tree) || m.holdsSetAside(ctx, t)
	return edited, m.leftOut(ctx, repo, takeStock(t, false), work.Paths), nil
}

// holdsNewRepository reports whether the job made or moved a repository
// inside t. A commit names only its head, so its files exist nowhere else.
func (m *Manager) holdsNewRepository(ctx context.Context, t *tree, files string) bool {
	changed, err := m.repo(t).Compare(ctx, baseRef(t.Run), files)
	return err != nil || slices.ContainsFunc(changed, func(e git.Entry) bool {
		return e.Mode == git.ModeSubmodule && exists(filepath.Join(t.Top, e.Path, ".git"))
	})
}

type branch struct {
	name, tip string
	unfetched bool
	// worktree is where it is checked out, if anywhere.
	worktree string
}

// runBranches lists a run's branches: none if its repository is gone.
func (m *Manager) runBranches(ctx context.Context, refs git.Git, r *run) []branch {
	tips, _ := refs.Text(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/"+branchPrefix(r.Name))
	worktrees, _ := refs.Text(ctx, "worktree", "list", "--porcelain")
	// Work that the user has merged into a branch of their own is taken too,
	// unless that is in a synced copy, and would go with it.
	taken := append(r.bases(), r.Fetched...)
	if m.treeAt(r.Root.Top) == nil {
		taken = append(taken, "--exclude=packetflow/*", "--branches", "--remotes")
	}
	// A merge of jobs' work can be made again, so only its pieces count.
	firstWork := []string{"rev-list", "--ignore-missing", "--max-count=1", "--invert-grep", "--grep=^" + mergeTrailer}
	var branches []branch
	for line := range strings.Lines(tips) {
		tip, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		b := branch{name: strings.TrimPrefix(ref, "refs/heads/"), tip: tip}
		rest, err := refs.Text(ctx, slices.Concat(firstWork, []string{tip, "--not"}, taken, []string{"--"})...)
		b.unfetched = err != nil || rest != ""
		for entry := range strings.SplitSeq(worktrees, "\n\n") {
			if lines := strings.Split(entry, "\n"); slices.Contains(lines, "branch "+ref) {
				b.worktree = strings.TrimPrefix(lines[0], "worktree ")
			}
		}
		branches = append(branches, b)
	}
	return branches
}
