package workspace

import (
	"context"
	"fmt"

	"github.com/packetflow/packetflow/jobs"
)

var _ jobs.Salvager = (*Manager)(nil)

// Salvage implements jobs.Salvager. Nobody saw the job end, so it leaves the
// worktree's index and record to the job, should that still be running.
func (m *Manager) Salvage(ctx context.Context, runID, jobID string) (*jobs.Change, error) {
	name, job := safeName(runID), sharedName
	if jobID != "" {
		job = safeName(jobID)
	}
	defer m.use(name)()
	r, err := load[run](m.runPath(name))
	if r == nil {
		return nil, err
	}
	t, err := m.treeOf(name, job)
	switch {
	case err != nil:
		return nil, err
	case t == nil || job == sharedName:
		return m.salvageShared(ctx, r, job)
	case t.Branch == "": // a throwaway copy
		return nil, nil
	case t.Branch != branchPrefix(name)+job:
		return m.savedBySuccessor(ctx, r, t, job)
	}
	return m.salvage(ctx, r, t, job)
}

func (m *Manager) salvageShared(ctx context.Context, r *run, job string) (*jobs.Change, error) {
	unlock, err := m.lock(ctx, m.sharedLock(r.Name))
	if err != nil {
		return nil, err
	}
	defer unlock()
	t, err := m.loadTree(r.Name, sharedName)
	if t == nil {
		return nil, err
	}
	if job == sharedName || job == t.Turn {
		return m.salvage(ctx, r, t, job)
	}
	return m.savedBySuccessor(ctx, r, t, job)
}

// savedBySuccessor returns the change of a job whose worktree another has taken over. That
// one committed the work to the job's branch first. It is nil if there is no such branch.
func (m *Manager) savedBySuccessor(ctx context.Context, r *run, t *tree, job string) (_ *jobs.Change, err error) {
	branch := branchPrefix(r.Name) + job
	t.Head, err = m.repo(t).Resolve(ctx, "refs/heads/"+branch)
	if t.Head == "" {
		return nil, err
	}
	return m.change(ctx, r, t, branch)
}

func (m *Manager) salvage(ctx context.Context, r *run, t *tree, job string) (*jobs.Change, error) {
	branch := branchPrefix(r.Name) + job
	left, err := m.commitAside(ctx, t, branch, fmt.Sprintf("Unfinished work\n\nPacketflow-Run: %s\nPacketflow-Job: %s", r.Name, job))
	if err != nil {
		return nil, fmt.Errorf("cannot commit the unfinished work, which is still in %s: %w", t.Top, err)
	}
	return m.changeWith(ctx, r, t, branch, left)
}

// commitAside points branch and t's own at a commit of t's files, which becomes
// t.Head in memory only. The same files give the same commit.
func (m *Manager) commitAside(ctx context.Context, t *tree, branch, message string) (leftOut, error) {
	if err := m.moveOwed(ctx, t); err != nil {
		return nil, err
	}
	dir, remove, err := m.scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	repo, err := m.repo(t).Scratch(dir)
	if err != nil {
		return nil, err
	}
	tip, err := repo.Resolve(ctx, "refs/heads/"+t.Branch)
	if err != nil {
		return nil, err
	}
	m.takeFromJobGit(ctx, repo, t, func(string) {})
	found := takeStock(t, true)
	work, err := repo.StageSince(ctx, t.Head, t.Foreign, func(string) {})
	if err != nil {
		return nil, err
	}
	head, _, err := repo.Read(ctx, t.Head)
	if err != nil {
		return nil, err
	}
	if t.Head, err = repo.Freeze(ctx, head, work.Tree, message); err != nil {
		return nil, err
	}
	// Naming the old tip leaves the commit of a job that has just ended in place.
	err = repo.Run(ctx, "update-ref", "refs/heads/"+t.Branch, t.Head, tip)
	if err == nil && branch != t.Branch {
		err = repo.Run(ctx, "update-ref", "refs/heads/"+branch, t.Head)
	}
	if err != nil {
		return nil, err
	}
	return m.leftOut(ctx, repo, found, work.Paths), nil
}

// endTurn gives the job whose turn it was a branch at t.Head, if it was lost before it made one.
func (m *Manager) endTurn(ctx context.Context, t *tree) error {
	if t.Turn == "" {
		return nil
	}
	return m.repo(t).Run(ctx, "update-ref", "refs/heads/"+branchPrefix(t.Run)+t.Turn, t.Head)
}
