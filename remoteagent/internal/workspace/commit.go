package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Bounds on a Change: the files named in its Stat, and its bytes of text.
const (
	maxStatFiles = 100
	maxFileNames = 256 << 10
	maxPreview   = 64 << 10
)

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

// commitAll returns the paths that the commit holds.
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
	if holds(filepath.Join(repo.GitDir, "HEAD"), "ref: refs/heads/"+branch+"\n") {
		return nil
	}
	return repo.Run(ctx, "symbolic-ref", "HEAD", "refs/heads/"+branch)
}

// holds reports whether path is a plain file with just this text.
func holds(path, text string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(text)) {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && string(data) == text
}

// change describes t's last commit against the run's base.
func (m *Manager) change(ctx context.Context, r *run, t *tree, branch string) (*jobs.Change, error) {
	change := &jobs.Change{Worktree: t.Top, Branch: branch, Base: cmp.Or(m.baseOf(ctx, r, t.Head, t.Base), t.Base, r.Base), Commit: t.Head}
	if change.Commit == change.Base {
		return change, nil
	}
	out := git.Head{Limit: maxPreview}
	err := diff(ctx, m.repo(t).Git, change.Base, t.Head, &out, "--stat=120", fmt.Sprint("--stat-count=", maxStatFiles))
	change.Stat, change.Preview, _ = strings.Cut(out.String(), "\n\n")
	if out.Dropped > 0 {
		change.Preview += fmt.Sprintf("\n[... %d bytes left out ...]\n", out.Dropped)
		names := git.Head{Limit: maxFileNames}
		list := []string{"diff-tree", "-r", "-z", "--name-only", "--find-renames", change.Base, t.Head, "--"}
		err = cmp.Or(err, m.repo(t).Stream(ctx, nil, &names, list...))
		change.Files = names.String()[:strings.LastIndexByte(names.String(), 0)+1]
	}
	change.Weakened, change.Unresolved = m.weakened(ctx, t, change.Base), m.unresolved(ctx, t)
	return change, err
}

// changeWith is change, with the files that are work and that the commit lacks.
func (m *Manager) changeWith(ctx context.Context, r *run, t *tree, branch string, left leftOut) (*jobs.Change, error) {
	change, err := m.change(ctx, r, t, branch)
	if left.isWork(change.Commit == cmp.Or(t.Start, change.Base)) {
		change.LeftOut = left.String()
	}
	change.Ignored = left.lessDependencies(t.Top).String()
	return change, err
}

// diff writes a patch that none of the user's settings for git diff can alter.
func diff(ctx context.Context, g git.Git, base, commit string, w io.Writer, options ...string) error {
	args := append([]string{"diff-tree", "--patch", "--find-renames"}, options...)
	return g.Stream(ctx, nil, w, append(args, base, commit, "--")...)
}
