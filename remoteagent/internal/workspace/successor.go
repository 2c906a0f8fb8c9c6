package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A job that goes on from another of its run takes that one's worktree over, on
// a branch of its own. Its ignored files are then in place, and every absolute
// path still holds: in a virtual environment, in a build's cache, in the
// conversation. Another run's worktree is left as it is, and copied.

// What a model is told when its earlier files cannot be had.
const (
	allGone    = "The edits made so far have been lost, and your files are as they were before the task began. Make them again."
	latestGone = "Your latest edits have been lost. Look at the files before you rely on any edit, and make again what is missing."
)

// openSuccessor returns the worktree of a job that goes on from earlier.
func (o *opening) openSuccessor(ctx context.Context, r *run, earlier jobs.Continuation) (*tree, error) {
	t, err := o.treeOf(r.Name, safeName(earlier.Job))
	if err != nil {
		return nil, err
	}
	if t != nil && t.Branch != "" && exists(t.Top) && exists(t.GitDir) {
		return o.takeOver(ctx, r, t, earlier)
	}
	kept, err := holdsCommits(ctx, git.At(o.env(), r.Root), earlier.Base, earlier.Commit)
	if err != nil {
		return nil, err
	}
	name := safeName(o.spec.ID)
	if !kept {
		o.tellOfLoss(earlier, allGone)
		return o.addTree(ctx, r, name, branchPrefix(r.Name)+name, o.startCommit(r), o.notice)
	}
	t, err = o.addTree(ctx, r, name, branchPrefix(r.Name)+name, earlier.Commit, o.notice)
	if err != nil {
		return nil, err
	}
	t.Base = earlier.Base
	if earlier.Unsaved {
		o.tellOfLoss(earlier, latestGone)
	}
	if earlier.Worktree != "" {
		o.tell(fmt.Sprintf("Your files have moved from %s to %s. Use the new path from now on.", earlier.Worktree, t.Top))
		o.inherit(ctx, t, o.treeAt(earlier.Worktree))
	}
	return t, o.storeTree(t)
}

// holdsCommits is false if any of them is empty.
func holdsCommits(ctx context.Context, repo git.Repo, commits ...string) (bool, error) {
	if slices.Contains(commits, "") {
		return false, nil
	}
	present, err := repo.Present(ctx, commits)
	return len(present) == len(commits), err
}

// tell adds to what the job's model is told of its folder.
func (o *opening) tell(news string) { o.lease.News = append(o.lease.News, news) }

func (o *opening) tellOfLoss(earlier jobs.Continuation, news string) {
	o.notice("the files that job " + earlier.Job + " left are no longer on this computer")
	o.tell(news)
}

// treeOf returns the worktree that was made for a job, or that it took over. It is nil if there is none.
func (m *Manager) treeOf(run, job string) (*tree, error) {
	if t, err := m.loadTree(run, job); t != nil || err != nil {
		return t, err
	}
	names, err := folders(m.runDir(run))
	for _, name := range names {
		t, _ := m.loadTree(run, name) // one that is damaged is of no use to this job
		if t != nil && slices.Contains(t.Successors, job) {
			return t, nil
		}
	}
	return nil, err
}

// takeOver puts t on this job's branch, at the earlier job's files.
func (o *opening) takeOver(ctx context.Context, r *run, t *tree, earlier jobs.Continuation) (*tree, error) {
	letGo, err := o.lock(ctx, "turn in "+t.Top)
	if err != nil {
		return nil, err
	}
	o.lease.releases = append(o.lease.releases, letGo)
	t, err = o.loadTree(t.Run, t.Name)
	if err != nil || t == nil {
		return nil, cmp.Or(err, fmt.Errorf("the worktree of job %s has just been removed", earlier.Job))
	}
	if err := o.moveOver(ctx, r, t); err != nil {
		return nil, err
	}

	// Whatever is left there belongs to the branch that the worktree is on.
	start := earlier.Commit
	if earlier.Unsaved || t.Head != start {
		if _, err := o.commit(ctx, t, "Unfinished work", o.notice); err != nil {
			return nil, err
		}
	}
	repo := o.repo(t)
	if earlier.Unsaved {
		tip, err := repo.Resolve(ctx, "refs/heads/"+branchPrefix(t.Run)+safeName(earlier.Job))
		if err != nil {
			return nil, err
		}
		start = cmp.Or(tip, t.Head)
	}

	job := safeName(o.spec.ID)
	t.Branch = branchPrefix(t.Run) + job
	t.Successors = append(t.Successors, job)
	if err := repo.Run(ctx, "update-ref", "refs/heads/"+t.Branch, t.Head); err != nil {
		return nil, err
	}
	if err := reattach(ctx, repo, t.Branch); err != nil {
		return nil, err
	}
	if t.Head != start {
		if err := o.reset(ctx, t, start); err != nil {
			return nil, err
		}
	}
	return t, o.storeTree(t)
}

// sharedStart picks the commit at which a turn in the shared worktree t begins, when it goes
// on from an earlier job. It is the planned one, unless that lacks the earlier job's work.
func (o *opening) sharedStart(ctx context.Context, r *run, t *tree, earlier jobs.Continuation, planned string) (string, error) {
	repo := git.At(o.env(), r.Root)
	switch {
	case t == nil:
		o.tellOfLoss(earlier, latestGone)
		return planned, nil
	case earlier.Unsaved:
		if _, err := o.commit(ctx, t, "Unfinished work", o.notice); err != nil {
			return "", err
		}
		if err := o.endTurn(ctx, t); err != nil {
			return "", err
		}
		tip, err := repo.Resolve(ctx, "refs/heads/"+branchPrefix(r.Name)+safeName(earlier.Job))
		return cmp.Or(tip, t.Head), err
	case earlier.Commit != "" && repo.Run(ctx, "merge-base", "--is-ancestor", earlier.Commit, planned) == nil:
		return planned, nil
	}
	return t.Head, nil
}

// asJudged returns a folder that holds a job's commit. That is the job's worktree,
// unless a later job has taken it over and changed it. Then it is a throwaway copy.
func (o *opening) asJudged(ctx context.Context, dir, commit string, index int) (string, error) {
	t := o.treeAt(dir)
	if t == nil || len(t.Successors) == 0 || t.Head == commit {
		return dir, nil
	}
	if err := git.CheckIDs(commit); err != nil {
		return "", err
	}
	r, err := o.pinned(ctx)
	if err != nil {
		return "", err
	}
	spare, err := o.addTree(ctx, r, fmt.Sprint(safeName(o.spec.ID), "-", index), "", commit, o.notice)
	if err != nil {
		return "", err
	}
	o.lease.releases = append(o.lease.releases, func() {
		_ = o.removeTree(context.WithoutCancel(ctx), spare) // or else `workflows prune` does
	})
	o.tell(fmt.Sprintf("The worktree %s has changed since. Read the work in %s instead.", dir, spare.Top))
	return spare.Top, nil
}
