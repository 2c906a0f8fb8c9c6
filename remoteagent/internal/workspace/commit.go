package workspace

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// message is that of the commit of the job's work.
func (o *opening) message() string {
	subject := strings.Join(strings.Fields(strings.ReplaceAll(o.spec.Label, "\x00", " ")), " ")
	return fmt.Sprintf("%.72s\n\nPacketflow-Run: %s\nPacketflow-Job: %s",
		cmp.Or(subject, "Work of job "+safeName(o.spec.ID)), safeName(o.spec.Run), safeName(o.spec.ID))
}

// commit puts all that is in a worktree on its branch, as one commit after
// t.Head, and leaves the worktree clean and on that branch. It returns what
// the commit could not hold.
func (m *Manager) commit(ctx context.Context, t *tree, message string, notice func(string)) (leftOut, error) {
	if err := m.moveOwed(ctx, t); err != nil {
		return nil, err
	}
	found := takeStock(t, true)
	if len(found.opened) > 0 {
		notice("what the job had closed to its own user was made readable, so that it is not lost: " + someFiles(found.opened))
	}
	t.Installs = found.installs
	committed, err := m.commitAll(ctx, t, message, notice)
	if err != nil {
		return nil, fmt.Errorf("cannot commit the work, which is still in %s: %w", t.Top, err)
	}
	return m.leftOut(ctx, m.repo(t), found, committed), nil
}

// finish commits a job's work on t's branch and on branch, and describes it.
func (m *Manager) finish(ctx context.Context, r *run, t *tree, message, branch string, notice func(string)) (*jobs.Change, error) {
	t.Turn = ""
	left, err := m.commit(ctx, t, message, notice)
	if err == nil && branch != t.Branch {
		err = m.repo(t).Run(ctx, "update-ref", "refs/heads/"+branch, t.Head)
	}
	if err != nil {
		return nil, err
	}
	change, err := m.changeWith(ctx, r, t, branch, left)
	if change.LeftOut != "" {
		notice(fmt.Sprintf("files that git ignores or cannot hold are not part of the change, and stay in %s: %s", t.Top, change.LeftOut))
	}
	return change, err
}

// commitAll stages and commits t's files, and returns the paths that the commit holds.
func (m *Manager) commitAll(ctx context.Context, t *tree, message string, notice func(string)) ([]string, error) {
	repo := m.repo(t)
	if err := reattach(ctx, repo, t.Branch); err != nil {
		return nil, err
	}
	m.takeFromJobGit(ctx, repo, t, notice)
	work, err := repo.StageSince(ctx, t.Head, t.Foreign, notice)
	if err != nil {
		return nil, err
	}
	if stuck := nestedWork(ctx, t, repo, work.Changed); len(stuck) > 0 {
		notice(fmt.Sprintf("work inside another repository is not part of the change, and stays in %s: %s", t.Top, someFiles(stuck)))
	}
	tellOfLargeAdditions(t.Top, work.Changed, notice)
	head := t.Head
	if len(work.Changed) > 0 {
		if head, err = repo.CommitTree(ctx, work.Tree, t.Head, message); err != nil {
			return nil, err
		}
	}
	if err := repo.Run(ctx, "update-ref", "refs/heads/"+t.Branch, head); err != nil {
		return nil, err
	}
	t.Head = head
	_ = os.Remove(t.lentMark()) // the next job here starts from this commit
	return work.Paths, m.storeTree(t)
}

// reattach undoes what a job may have done to the worktree's tie to git.
func reattach(ctx context.Context, repo git.Repo, branch string) error {
	if err := tie(repo.Top, repo.GitDir); err != nil {
		return err
	}
	// The job's processes have ended, so a lock is one that they left behind.
	_ = os.Remove(filepath.Join(repo.GitDir, "index.lock"))
	if fileHolds(filepath.Join(repo.GitDir, "HEAD"), "ref: refs/heads/"+branch+"\n") {
		return nil
	}
	return repo.Run(ctx, "symbolic-ref", "HEAD", "refs/heads/"+branch)
}
