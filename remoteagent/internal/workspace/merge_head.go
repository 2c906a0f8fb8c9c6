package workspace

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/swap"
)

// mergeOntoHead merges the change with HEAD in place of the user's files, and
// leaves the result in repo as a commit that no branch names.
func (g *merging) mergeOntoHead(ctx context.Context, repo git.Repo) error {
	head, err := repo.Head(ctx)
	if err == nil && head.ID == "" {
		head.Tree, err = g.repo.Text(ctx, "mktree")
	}
	if err != nil {
		return err
	}
	s, submodules, err := g.headSides(ctx, head.Tree)
	if err != nil {
		return err
	}
	changed, err := g.mergeSides(ctx, s)
	if err != nil || g.merged.Conflict {
		return err
	}
	if g.req.Trial {
		g.merged.Present = len(changed)+len(submodules) == 0
		return nil
	}
	if err := g.storeBlobs(ctx, repo, changed); err != nil {
		return err
	}
	changed = append(changed, submodules...)
	base, commit, err := transplant(ctx, repo, g.dir, head.ID, g.cover.Commit, nil, changed)
	if err != nil {
		return err
	}
	// Git drops a file of HEAD's where the change needs a folder, and the other way round.
	made, err := repo.Compare(ctx, base, commit)
	g.refuse(without(paths(made), paths(changed)), "")
	if !g.merged.Conflict {
		g.merged.Head = head.ID
		g.merged.Commit = commit
		g.merged.Files = paths(made)
	}
	return err
}

// headSides reads ours from the tree of HEAD. Submodules take no part in a
// merge of files, so it returns apart those that the change moves.
func (g *merging) headSides(ctx context.Context, tree string) (s sides, submodules []git.Entry, _ error) {
	since, err := g.repo.Compare(ctx, g.cover.Base, tree)
	if err != nil {
		return s, nil, err
	}
	differs := side{}
	for _, entry := range since {
		differs[entry.Path] = entry
	}
	var files, ours []git.Entry
	mayHaveMoved := false
	for _, entry := range g.change {
		own, edited := differs[entry.Path]
		if !edited {
			own = entry.Before()
		}
		switch {
		case own.Mode != git.ModeSubmodule && entry.Mode != git.ModeSubmodule:
			files = append(files, entry)
			ours = append(ours, own)
			mayHaveMoved = mayHaveMoved || entry.Status == "M" && !own.Exists()
		case !edited:
			submodules = append(submodules, entry)
		case own.ID != entry.ID:
			g.refuse([]string{entry.Path}, "")
		}
	}
	if mayHaveMoved {
		ours = append(ours, slices.DeleteFunc(since, func(entry git.Entry) bool { return entry.Status != "A" })...)
	}
	s = sides{base: sideOf(before(files)), ours: sideOf(ours), theirs: sideOf(files)}
	return s, submodules, g.unfilterStored(ctx, s, paths(ours))
}

// unfilterStored is unfilter for a merge in which no side holds what a filter strips.
func (g *merging) unfilterStored(ctx context.Context, s sides, all []string) error {
	g.stamps = map[string]swap.Stamp{}
	if err := g.look(attributesFiles(all)); err != nil {
		return err
	}
	for _, path := range all {
		g.stamps[path] = swap.Stamp{}
	}
	if err := g.findForms(ctx); err != nil {
		return err
	}
	clear(g.stamps) // the user's files take no part
	for path, form := range g.forms {
		if form != verbatim {
			continue
		}
		for _, version := range []side{s.base, s.theirs} {
			if err := g.rewrite(ctx, version, path, g.stripped); err != nil {
				return err
			}
		}
	}
	return g.unfilter(ctx, s)
}

// storeBlobs gives repo the contents that the merge made, as `git add` would
// store them: through the user's filters, which may encrypt, and in Git LFS.
func (g *merging) storeBlobs(ctx context.Context, repo git.Repo, changed []git.Entry) error {
	after, err := g.after(ctx, nil)
	if err != nil {
		return err
	}
	fetched := sideOf(g.change)
	for i := range changed {
		entry := &changed[i]
		if entry.IsFile() && g.forms[entry.Path] != converted {
			file, err := g.extract(ctx, *entry)
			if err == nil {
				entry.ID, err = after.Clean(ctx, entry.Path, file)
			}
			if err != nil {
				return err
			}
		}
		if !entry.Exists() || entry.ID == fetched[entry.Path].ID {
			continue
		}
		file, err := g.extract(ctx, *entry)
		if err == nil {
			_, err = repo.HashFiles(ctx, []string{file}, true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
