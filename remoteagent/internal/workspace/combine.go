package workspace

import (
	"context"
	"fmt"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

var _ jobs.Combiner = (*Manager)(nil)

// mergeTrailer marks the commit of a Combine, which holds no work but its parents'.
const mergeTrailer = "Packetflow-Merged-Jobs: "

// combining is one call of Combine.
type combining struct {
	// repo runs no filter, since only what git stores is merged.
	repo     git.Repo
	settings git.Settings
	dir      string
	// tag is in every marker and copy that a conflict leaves: see conflictTag.
	tag string
	// parents has the pieces' history, down to their bases and without those.
	parents map[string][]string
}

// Combine implements jobs.Combiner.
func (m *Manager) Combine(ctx context.Context, req jobs.Combine) (combined jobs.Combined, _ error) {
	if len(req.Pieces) == 0 {
		return combined, jobs.Errorf(jobs.CodeInvalid, "a merge needs the work of a job")
	}
	var commits []string
	for _, piece := range req.Pieces {
		commits = append(commits, piece.Base, piece.Commit)
	}
	name := safeName(req.Run)
	defer m.use(name)()
	repo, err := m.findWith(ctx, req.Root, commits...)
	if err != nil {
		return combined, err
	}
	r, err := m.pin(ctx, name, req.Root, func(string) {}) // a run that reused all of its jobs has no record yet
	if err != nil {
		return combined, err
	}
	// Pieces differ in their base only where some were reused from an earlier run.
	whole := &tree{Layout: repo.Layout, Base: req.Pieces[0].Base}
	var left []string
	for _, piece := range req.Pieces {
		if piece.Base != req.Pieces[0].Base {
			whole.Base = r.Base
		}
		whole.expectChecksOf(m.treeAt(piece.Worktree))
		if piece.LeftOut != "" {
			left = append(left, piece.LeftOut+" in "+piece.Worktree)
		}
	}
	whole.Head, combined.Conflicts, err = m.combine(ctx, repo, whole.Base, req.Pieces)
	if err != nil {
		return combined, err
	}
	branch := branchPrefix(name) + "merged-" + whole.Head[:12]
	if err := repo.Run(ctx, "update-ref", "refs/heads/"+branch, whole.Head); err != nil {
		return combined, err
	}
	change, err := m.change(ctx, r, whole, branch)
	change.Worktree = ""
	change.LeftOut = some(left)
	combined.Change = *change
	return combined, err
}

// combine returns a commit on base that has every piece as an ancestor.
func (m *Manager) combine(ctx context.Context, repo git.Repo, base string, pieces []jobs.Piece) (string, []jobs.Conflict, error) {
	dir, remove, err := m.scratch()
	if err != nil {
		return "", nil, err
	}
	defer remove()
	c := &combining{dir: dir, tag: conflictTag(base)}
	c.settings, err = repo.Settings(ctx)
	if err != nil {
		return "", nil, err
	}
	repo.Git = repo.WithoutLFS().Config(git.FiltersOff(c.settings.Filters()...)...).
		Config("core.autocrlf=false", "merge.directoryRenames=false", "merge.conflictStyle=merge", "merge.renormalize=false")
	c.repo = repo
	pieces, err = c.tips(ctx, pieces)
	switch {
	case err != nil || len(pieces) == 0:
		return base, nil, err
	case len(pieces) == 1 && pieces[0].Base == base:
		return pieces[0].Commit, nil, nil
	}
	p, err := c.pileUp(ctx, base, pieces)
	if err != nil {
		return "", nil, err
	}
	commit, err := c.commit(ctx, p.tree, base, pieces)
	return commit, p.conflicts, err
}

// tips reads the pieces' history, and leaves out those that change nothing or that another holds.
func (c *combining) tips(ctx context.Context, pieces []jobs.Piece) (tips []jobs.Piece, _ error) {
	var revisions strings.Builder
	for _, piece := range pieces {
		revisions.WriteString(piece.Commit + "\n^" + piece.Base + "\n")
	}
	out, err := c.repo.Feed(ctx, revisions.String(), "rev-list", "--parents", "--stdin", "--")
	c.parents = map[string][]string{}
	held := map[string]bool{}
	for line := range strings.Lines(out) {
		ids := strings.Fields(line)
		c.parents[ids[0]] = ids[1:]
		for _, parent := range ids[1:] {
			held[parent] = true
		}
	}
	for _, piece := range pieces {
		if piece.Commit != piece.Base && !held[piece.Commit] {
			tips = append(tips, piece)
			held[piece.Commit] = true
		}
	}
	return tips, err
}

// commit makes the merge, whose first parent is base. It depends on nothing but its arguments.
func (c *combining) commit(ctx context.Context, tree, base string, pieces []jobs.Piece) (string, error) {
	onto, _, err := c.repo.Read(ctx, base)
	if err != nil {
		return "", err
	}
	args := []string{"commit-tree", "--no-gpg-sign", tree, "-p", base}
	for _, piece := range pieces {
		args = append(args, "-p", piece.Commit)
	}
	message := fmt.Sprintf("Merge the work of %d jobs\n\n%s%[1]d\n", len(pieces), mergeTrailer)
	return c.repo.DatedLike(onto).Feed(ctx, message, args...)
}
