package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// sharedLock guards the shared worktree's record, index and setup.
func (m *Manager) sharedLock(run string) string { return m.treePath(run, sharedName) }

func (o *opening) openShared(ctx context.Context, r *run) error {
	mode := o.spec.Workspace.Mode
	if mode == jobs.ModeSharedTurn {
		endTurn, err := o.lock(ctx, "turn of "+r.Name)
		if err != nil {
			return err
		}
		o.lease.releases = append(o.lease.releases, endTurn)
	}
	unlock, err := o.lock(ctx, o.sharedLock(r.Name))
	if err != nil {
		return err
	}
	o.lease.releases = append(o.lease.releases, unlock)

	start := cmp.Or(o.spec.Workspace.From, r.Base)
	t, err := o.loadTree(r.Name, sharedName)
	if t != nil && mode != jobs.ModeSharedAt {
		err = o.moveOver(ctx, r, t)
	}
	if earlier := o.spec.Continues; err == nil && earlier != nil && mode == jobs.ModeSharedTurn {
		start, err = o.sharedStart(ctx, r, t, *earlier, start)
	}
	if err == nil {
		start, err = o.carry(ctx, r, start, "")
	}
	switch {
	case err != nil:
	case t == nil:
		t, err = o.addTree(ctx, r, sharedName, branchPrefix(r.Name)+sharedName, start, o.notice)
	case mode == jobs.ModeSharedTurn:
		err = o.rewind(ctx, r, t, start)
	case mode != jobs.ModeSharedAt:
		err = o.catchUp(ctx, r, t)
	case t.Head != start:
		unlock()
		return o.openCopy(ctx, r)
	}
	if err == nil && mode == jobs.ModeSharedTurn {
		t.Turn = safeName(o.spec.ID)
		t.expectCheck(o.spec.Check)
		err = o.storeTree(t)
	}
	if err != nil {
		return err
	}
	o.lease.Place = o.place(t, mode.Writes())
	if mode.Writes() || o.runsCommands() {
		o.assignSetup(t, unlock)
	} else {
		unlock()
	}
	if mode == jobs.ModeSharedTurn {
		o.lease.finish = func(ctx context.Context) (*jobs.Change, error) {
			unlock() // still held if setup failed
			return o.commitShared(ctx, r, o.message(), branchPrefix(r.Name)+safeName(o.spec.ID), o.notice)
		}
	}
	return nil
}

// rewind puts the shared worktree at start. Work that no other branch holds
// goes on a branch of its own first.
func (o *opening) rewind(ctx context.Context, r *run, t *tree, start string) error {
	if _, err := o.commit(ctx, t, "Work left in the shared worktree", o.notice); err != nil {
		return err
	}
	if t.Head == start {
		return o.endTurn(ctx, t)
	}
	repo := o.repo(t)
	holders, err := repo.Text(ctx, "for-each-ref", "--format=%(refname)", "--contains", t.Head,
		"refs/heads/"+branchPrefix(r.Name), baseRef(r.Name))
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(strings.Fields(holders), func(ref string) bool { return ref != "refs/heads/"+t.Branch }) {
		branch := branchPrefix(r.Name) + "before-" + safeName(o.spec.ID)
		if err := repo.Run(ctx, "update-ref", "refs/heads/"+branch, t.Head); err != nil {
			return err
		}
		o.notice("work left in the shared worktree was saved on the branch " + branch)
	}
	if err := o.endTurn(ctx, t); err != nil {
		return err
	}
	if err := o.reset(ctx, t, start); err != nil {
		return err
	}
	return o.storeTree(t)
}

// CommitShared commits what jobs have left in a run's shared worktree.
func (m *Manager) CommitShared(ctx context.Context, _, runID string) (*jobs.Change, error) {
	name := safeName(runID)
	defer m.use(name)()
	r, err := load[run](m.runPath(name))
	if r == nil {
		return nil, err
	}
	return m.commitShared(ctx, r, "Work of run "+runID, branchPrefix(name)+sharedName, func(string) {})
}

// commitShared also points branch at the commit, so that it outlives a rewind.
func (m *Manager) commitShared(ctx context.Context, r *run, message, branch string, notice func(string)) (*jobs.Change, error) {
	unlock, err := m.lock(ctx, m.sharedLock(r.Name))
	if err != nil {
		return nil, err
	}
	defer unlock()
	t, err := m.loadTree(r.Name, sharedName)
	if t == nil {
		return nil, err
	}
	return m.finish(ctx, r, t, message, branch, notice)
}
