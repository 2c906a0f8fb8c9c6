package workspace

import (
	"cmp"
	"context"
	"fmt"
	"io"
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

// change describes t's last commit against the run's base.
func (m *Manager) change(ctx context.Context, r *run, t *tree, branch string) (*jobs.Change, error) {
	change := &jobs.Change{Worktree: t.Top, Branch: branch, Base: cmp.Or(m.baseOf(ctx, r, t.Head, t.Base), t.Base, r.Base), Commit: t.Head}
	if change.Commit == change.Base {
		return change, nil
	}
	return change, together(func() error {
		return preview(ctx, m.repo(t).Git, change)
	}, func() error {
		change.Weakened = m.weakened(ctx, t, change.Base)
		change.Unresolved = m.unresolved(ctx, t)
		return nil
	})
}

// preview fills in a change's Stat and Preview, and its Files if the patch is too long to name them all.
func preview(ctx context.Context, g git.Git, change *jobs.Change) error {
	out := git.Capped{Limit: maxPreview}
	err := diff(ctx, g, change.Base, change.Commit, &out, "--stat=120", fmt.Sprint("--stat-count=", maxStatFiles))
	change.Stat, change.Preview, _ = strings.Cut(out.String(), "\n\n")
	if out.Dropped > 0 {
		change.Preview += fmt.Sprintf("\n[... %d bytes left out ...]\n", out.Dropped)
		names := git.Capped{Limit: maxFileNames}
		list := []string{"diff-tree", "-r", "-z", "--name-only", "--find-renames", change.Base, change.Commit, "--"}
		err = cmp.Or(err, g.Stream(ctx, nil, &names, list...))
		change.Files = names.String()[:strings.LastIndexByte(names.String(), 0)+1]
	}
	return err
}

// changeWith is change, and also names the files that are left out of the commit.
func (m *Manager) changeWith(ctx context.Context, r *run, t *tree, branch string, left leftOut) (*jobs.Change, error) {
	change, err := m.change(ctx, r, t, branch)
	if left.isWork(change.Commit == cmp.Or(t.Start, change.Base)) {
		change.LeftOut = left.String()
	}
	change.Ignored = left.lessDependencies(t.Top).String()
	return change, err
}

// unexamined stands in for a list of faulty files that could not be made. An empty list would vouch for the change.
func unexamined(err error) string {
	return fmt.Sprintf("perhaps any file (the change could not be examined: %.200s)", err)
}

// diff writes a patch that none of the user's settings for git diff can alter.
func diff(ctx context.Context, g git.Git, base, commit string, w io.Writer, options ...string) error {
	args := append([]string{"diff-tree", "--patch", "--find-renames"}, options...)
	return g.Stream(ctx, nil, w, append(args, base, commit, "--")...)
}
