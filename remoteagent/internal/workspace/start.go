package workspace

import (
	"cmp"
	"slices"

	"github.com/packetflow/packetflow/jobs"
)

// startCommit is where a new worktree or a copy of this job's begins.
func (o *opening) startCommit(r *run) string {
	if start := o.spec.Workspace.Start; start != nil {
		return start.Commit
	}
	return cmp.Or(o.spec.Workspace.From, r.Base)
}

// buildOn notes that t starts from other jobs' change. Its own change then includes theirs, and so do its checks.
func (m *Manager) buildOn(t *tree, start jobs.Start) error {
	t.Base, t.Start, t.Conflicted = start.Base, start.Commit, start.Conflicted
	for _, dir := range start.Worktrees {
		t.expectChecksOf(m.treeAt(dir))
	}
	return m.storeTree(t)
}

// expectChecksOf notes the checks of another tree, which is nil if it has gone.
func (t *tree) expectChecksOf(other *tree) {
	if other == nil {
		return
	}
	for _, command := range other.Checks {
		t.expectCheck(command)
	}
}

// suppliers are the worktrees whose installed dependencies the job gets, but for those that have been pruned.
func (o *opening) suppliers() (trees []*tree) {
	start := o.spec.Workspace.Start
	dirs := o.spec.Workspace.Dirs
	if start != nil {
		dirs = slices.Compact(slices.Clone(start.Worktrees)) // turns in the shared worktree all name that
	}
	for _, dir := range dirs {
		t := o.treeAt(dir)
		if t != nil && exists(t.Top) && (start == nil || t.Installs) {
			trees = append(trees, t)
		}
	}
	return trees
}
