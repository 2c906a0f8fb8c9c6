package workspace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/swap"
)

// merging is one call of Merge. It reads only the files that the change
// names, and works out all of their new contents in dir before it writes any.
type merging struct {
	req jobs.Merge
	// repo keeps its new objects in dir, and stops when a filter fails.
	repo     git.Repo
	checkout swap.Checkout
	settings git.Settings
	dir      string

	cover  cover
	change []git.Entry
	// index is the user's own, and stamps say how their files were when read.
	index  map[string]git.Indexed
	stamps map[string]swap.Stamp
	// forms has an entry for each path that a filter applies to.
	forms map[string]form
	// newAttributes are the .gitattributes files after the change, if it edits any.
	newAttributes []git.Entry

	merged jobs.Merged
}

// Merge puts a change on a branch, and merges it with the working tree as it
// stands. Either every file changes, or none does.
func (m *Manager) Merge(ctx context.Context, req jobs.Merge, pack io.Reader) (jobs.Merged, error) {
	if err := git.CheckIDs(req.Base, req.Commit); err != nil {
		return jobs.Merged{}, err
	}
	repo, err := git.Find(ctx, m.env(), req.Dir)
	if err != nil {
		return jobs.Merged{}, err
	}
	g := &merging{req: req, checkout: m.checkout(repo.Layout)}
	if err := m.merge(ctx, g, repo, bufio.NewReader(pack)); err != nil {
		return g.merged, g.explain(err)
	}
	g.merged.Files = mapNames(g.merged.Files, quoteName)
	return g.merged, nil
}

func (m *Manager) merge(ctx context.Context, g *merging, repo git.Repo, pack *bufio.Reader) error {
	unlock, err := g.checkout.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := undoKilledApply(g.checkout, g.notice); err != nil {
		return err
	}
	sent, err := readCover(pack)
	if err != nil {
		return err
	}
	g.cover = cover{Base: g.req.Base, Commit: g.req.Commit}
	if sent != nil {
		g.cover = *sent
	}
	if err := m.unpack(ctx, repo.CommonDir, pack, "--strict"); err != nil {
		return notTaken(err, repo.CommonDir)
	}
	dir, remove, err := m.scratch()
	if err != nil {
		return err
	}
	defer remove()
	if g.settings, err = repo.Settings(ctx); err != nil {
		return err
	}
	repo.Git = repo.Config("core.protectHFS=true", "core.sparseCheckout=false").Strict(g.settings, g.settings.Filters()...)
	g.dir = dir
	if g.repo, err = repo.Quarantine(dir); err != nil {
		return err
	}
	if err := g.checkChange(ctx); err != nil {
		return err
	}
	if sent == nil {
		g.cover.Filtered = paths(g.change) // with no cover, the commits hold the files as git stores them
	}
	if g.req.OntoHead {
		return g.mergeOntoHead(ctx, repo)
	}
	if err := g.survey(ctx); err != nil {
		return err
	}
	if g.req.Trial {
		return m.tryMerge(ctx, g, repo.Top)
	}
	if err := g.keepOnBranch(ctx, repo); err != nil {
		return err
	}
	if err := g.mergeFiles(ctx); err != nil || g.merged.Conflict {
		return err
	}
	m.noteApplied(repo.Top, g.req.Commit)
	return nil
}

func (g *merging) notice(text string) { g.merged.Notices = append(g.merged.Notices, text) }

// checkChange lists the change, once git has agreed that it could check it out.
func (g *merging) checkChange(ctx context.Context) error {
	present, err := g.repo.Present(ctx, []string{g.cover.Base, g.cover.Commit})
	if err != nil {
		return err
	} else if len(present) != 2 {
		return errors.New("the computer did not send the commits of the change")
	}
	if g.change, err = g.repo.Compare(ctx, g.cover.Base, g.cover.Commit); err != nil {
		return err
	}
	held, err := g.repo.Holding(ctx, g.dir, g.change)
	if err != nil {
		return err
	}
	// Git leaves out of an index any path that it would not check out.
	accepted, err := held.List(ctx, "ls-files", "-z")
	safe := setOf(accepted)
	for _, entry := range g.change {
		if !filepath.IsLocal(entry.Path) || inGitDir(entry.Path) || err == nil && entry.Exists() && !safe[entry.Path] {
			return fmt.Errorf("the work is unsafe to apply: it names the path %q", entry.Path)
		}
	}
	return err
}

// keepOnBranch gives the work a branch in repo. It never moves one that exists.
func (g *merging) keepOnBranch(ctx context.Context, repo git.Repo) error {
	commit, err := g.storedForm(ctx, repo)
	if err != nil {
		return err
	}
	run, name := safeName(g.req.Run), sharedName
	if g.req.Job != "" && g.req.Job != sharedName {
		name = safeName(g.req.Job)
	}
	base, err := repo.Resolve(ctx, baseRef(run))
	if err != nil {
		return err
	}
	usual := branchPrefix(run) + name
	// The last name serves where a branch called packetflow leaves no room for a folder.
	for _, branch := range []string{usual, usual + "-" + commit[:12], strings.ReplaceAll(usual, "/", "-") + "-" + commit[:12]} {
		var tip string
		tip, err = repo.Resolve(ctx, "refs/heads/"+branch)
		if err == nil && tip != commit {
			err = repo.Run(ctx, "update-ref", "refs/heads/"+branch, commit, "")
		}
		if err == nil {
			g.merged.Branch = branch
			g.merged.Own = base != ""
			return nil
		}
	}
	return fmt.Errorf("cannot make the branch %s: %w", usual, err)
}

// mergeFiles changes the working tree, unless anything conflicts.
func (g *merging) mergeFiles(ctx context.Context) error {
	changes, err := g.planFiles(ctx)
	if err != nil {
		return err
	}
	if g.merged.Conflict {
		g.merged.Markable = !g.req.Markers && g.markersWouldDo(ctx)
		return nil
	}
	if err := g.keepReplaced(ctx, changes); err != nil {
		return err
	}
	if len(changes) > 0 {
		if err := g.checkout.Apply(ctx, changes); err != nil {
			return err
		}
	}
	g.report(changes)
	return nil
}

// planFiles works out the new content of every file, or records what conflicts.
func (g *merging) planFiles(ctx context.Context) ([]swap.Change, error) {
	sides, err := g.sides(ctx)
	if err != nil || g.merged.Conflict {
		return nil, err
	}
	changed, err := g.mergeSides(ctx, sides)
	if err != nil || g.merged.Conflict {
		return nil, err
	}
	changes, err := g.render(ctx, changed)
	if err != nil {
		return nil, err
	}
	g.refuse(g.checkout.InTheWay(changes), "%s: the change needs that name for a file or a folder. Move yours away, and apply again")
	return changes, nil
}

// refuse records that files stand in the way. reason, if any, has a %s for them.
func (g *merging) refuse(files []string, reason string) {
	if len(files) == 0 {
		return
	}
	g.merged.Conflict = true
	g.merged.Files = sorted(append(g.merged.Files, files...))
	g.merged.Marked = nil
	if reason != "" {
		g.notice(fmt.Sprintf(reason, someFiles(files)))
	}
}

// report lists what has changed, and what is left for the user to do.
func (g *merging) report(changes []swap.Change) {
	for _, change := range changes {
		g.merged.Files = append(g.merged.Files, change.Path)
	}
	for _, entry := range g.change {
		mine := g.index[entry.Path]
		name := shownName(entry.Path)
		switch {
		case entry.Mode == git.ModeSubmodule && mine.ID != entry.ID:
			g.notice(fmt.Sprintf("the change puts the submodule %s at %.12s: check that out yourself", name, entry.ID))
		case entry.Mode != git.ModeSubmodule && entry.Before().Mode == git.ModeSubmodule && mine.Mode == git.ModeSubmodule:
			g.notice("the change removes the submodule " + name + ": remove that yourself, with `git rm`")
		default:
			continue
		}
		g.merged.Files = append(g.merged.Files, entry.Path)
	}
	g.merged.Files = sorted(g.merged.Files)
}
