package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Once a run has a newer checkout, a job that starts at earlier work has to see both that work and
// the user's correction. So the work is carried: merged onto the new base, which is the merge's first parent.

// baseOf finds which base a commit builds on: one of the run's, or extra. It is
// empty if the run has had only one base, or the commit is on none of them.
func (m *Manager) baseOf(ctx context.Context, r *run, commit, extra string) string {
	if len(r.Older) == 0 {
		return ""
	}
	bases := append(r.bases(), extra)
	// If the commit cannot be read, the caller's next command fails and says why.
	history, _ := git.At(m.env(), r.Root).Text(ctx, "rev-list", "--first-parent", "--max-count=10000", commit, "--")
	for id := range strings.FieldsSeq(history) {
		if slices.Contains(bases, id) {
			return id
		}
	}
	return ""
}

// carry returns a commit with the same work as this one, on the run's latest base. base is the work's own, if that is known.
func (o *opening) carry(ctx context.Context, r *run, commit, base string) (string, error) {
	base = o.baseOf(ctx, r, commit, base)
	if base == "" || base == r.Base {
		return commit, nil
	}
	piece := jobs.Piece{Job: "earlier-work", Base: base, Commit: commit}
	carried, conflicts, err := o.combine(ctx, git.At(o.env(), r.Root), r.Base, []jobs.Piece{piece})
	if err != nil || len(conflicts) == 0 {
		return carried, err
	}
	var files []string
	for _, conflict := range conflicts {
		files = append(files, conflict.File)
	}
	return "", jobs.Errorf(jobs.CodeConflict, "the earlier work that this job starts from conflicts with the newly synced files in %s: "+
		"undo your edit there, or make it agree with that work, and resume with --sync again", some(files))
}

// carryStart moves the commit that the job starts at onto the run's latest base.
func (o *opening) carryStart(ctx context.Context, r *run) (err error) {
	where := &o.spec.Workspace
	if where.From != "" {
		where.From, err = o.carry(ctx, r, where.From, "")
	}
	if err != nil || where.Start == nil || len(r.Older) == 0 || where.Start.Base == r.Base {
		return err
	}
	start := *where.Start
	if start.Conflicted { // its markers bear the tag of the old base, and would not be found on a new one
		o.notice("the work that it starts from has conflicts to resolve, so it works on the older files")
		return nil
	}
	start.Commit, err = o.carry(ctx, r, start.Commit, start.Base)
	start.Base = r.Base
	where.Start = &start
	return err
}

// catchUp brings a worktree that has earlier work in it onto the run's latest base, after moveOver.
func (o *opening) catchUp(ctx context.Context, r *run, t *tree) error {
	if t.Conflicted { // as in carryStart, its markers tie it to the old base
		return nil
	}
	carried, err := o.carry(ctx, r, t.Head, t.Base)
	if err != nil || carried == t.Head {
		return err
	}
	if err := o.reset(ctx, t, carried); err != nil {
		return err
	}
	t.Base = r.Base
	o.tell("The user has changed the project since the earlier work, and those changes have been merged into your files. " +
		"Read a file again before you edit it.")
	return o.storeTree(t)
}

// moveOver makes a worktree of an older root one of the run's latest, with its files in place.
// Its former git folder stays until it is removed, since its submodules may lie there.
func (o *opening) moveOver(ctx context.Context, r *run, t *tree) error {
	if len(r.Older) == 0 || t.CommonDir == r.Root.CommonDir {
		return nil
	}
	if _, err := o.commit(ctx, t, "Unfinished work", o.notice); err != nil {
		return err
	}
	if _, err := o.copyBranches(ctx, t.CommonDir, r, t.Branch); err != nil {
		return err
	}
	moved := *t
	moved.Former = append(t.Former, t.GitDir)
	moved.CommonDir = r.Root.CommonDir
	moved.GitDir = filepath.Join(r.Root.CommonDir, "worktrees", "older-"+t.Name)
	err := errors.Join(
		writeLines(filepath.Join(moved.GitDir, "commondir"), "../.."),
		writeLines(filepath.Join(moved.GitDir, "gitdir"), filepath.Join(t.Top, ".git")),
		writeLines(filepath.Join(moved.GitDir, "HEAD"), "ref: refs/heads/"+t.Branch),
	)
	if err == nil {
		err = o.repo(&moved).Run(ctx, "reset", "--quiet", t.Head, "--")
	}
	if err == nil {
		err = errors.Join(o.hideForeign(ctx, &moved), tie(moved.Top, moved.GitDir))
	}
	if err == nil {
		err = o.storeTree(&moved)
	}
	if err == nil {
		*t = moved
	}
	return err
}
