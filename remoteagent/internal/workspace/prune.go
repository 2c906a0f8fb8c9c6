package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// pruning is one call of Prune.
type pruning struct {
	*Manager
	req  jobs.Prune
	list []jobs.Leftover
	// needed are the synced copies and caches that something kept relies on.
	needed map[string]bool
}

// Prune lists what runs have left behind. With Remove it deletes all that
// has no reason to be kept.
func (m *Manager) Prune(ctx context.Context, req jobs.Prune) ([]jobs.Leftover, error) {
	p := &pruning{Manager: m, req: req, needed: map[string]bool{}}
	names, err := folders(filepath.Join(m.state, "work"))
	if err != nil {
		return nil, err
	}
	// A run may work in another's synced copy, so those are settled last.
	for _, synced := range []bool{false, true} {
		for _, name := range names {
			if m.hasCopy(name) == synced && exists(m.runDir(name)) {
				if err := p.pruneRun(ctx, name); err != nil {
					return p.list, err
				}
			}
		}
	}
	if err := p.pruneOutputs(ctx); err != nil {
		return p.list, err
	}
	slices.SortStableFunc(p.list, func(a, b jobs.Leftover) int { return cmp.Compare(a.Run, b.Run) })
	if req.Only != nil { // the others were looked at only for what they need
		return slices.DeleteFunc(p.list, func(item jobs.Leftover) bool { return !p.named(safeName(item.Run)) }), nil
	}
	caches, err := folders(filepath.Join(m.state, "objects"))
	for _, name := range caches {
		if err := p.pruneCache(ctx, filepath.Join(m.state, "objects", name)); err != nil {
			return p.list, err
		}
	}
	return p.list, err
}

// pruneCache looks again before it removes one, since a whole sync may have come
// and gone after the runs were listed. Any later sync waits for the lock.
func (p *pruning) pruneCache(ctx context.Context, cache string) error {
	item := jobs.Leftover{Kind: jobs.LeftoverCache, Name: cache, Size: freeableSize(cache)}
	unlock, err := p.lock(ctx, cache)
	if err != nil {
		return err
	}
	defer unlock()
	if p.needed[cache] || p.inUse(cache) || p.req.Remove && p.anyRunBorrows(cache) {
		item.Kept = "a synced copy needs it"
	}
	p.settle(item, func() error { return removeAll(cache) })
	return nil
}

// anyRunBorrows reports whether a run's root reads a cache's objects. If that cannot be told, one does.
func (m *Manager) anyRunBorrows(cache string) bool {
	names, err := folders(filepath.Join(m.state, "work"))
	return err != nil || slices.ContainsFunc(names, func(name string) bool {
		r, _ := load[run](m.runPath(name)) // a run with no record has no root
		return r != nil && filepath.Dir(borrowed(r.Root.GitDir)) == cache
	})
}

// named reports whether the request covers the run of this folder name.
func (p *pruning) named(name string) bool {
	return p.req.Only == nil || slices.ContainsFunc(p.req.Only, func(id string) bool { return safeName(id) == name })
}

// settle lists an item, removes it if it may go, and reports whether it stays.
func (p *pruning) settle(item jobs.Leftover, remove func() error) (kept bool) {
	switch {
	case item.Kept != "" || p.req.Force:
	case item.Unsaved && item.LeftOut != "":
		item.Kept = "it has files that are in no commit"
	case item.Unsaved:
		item.Kept = "it has unsaved edits"
	case item.Unfetched:
		item.Kept = "its work was never fetched"
	}
	if item.Kept == "" && p.req.Remove {
		if err := remove(); err != nil {
			item.Kept = err.Error()
		}
		item.Removed = item.Kept == ""
	}
	p.list = append(p.list, item)
	return item.Kept != ""
}

// whyKept says why all of a run must stay, whatever Force says. It is empty if nothing must.
func (p *pruning) whyKept(ctx context.Context, name string) string {
	spared := slices.ContainsFunc(p.req.Keep, func(id string) bool { return safeName(id) == name })
	if !p.named(name) || spared || p.inUse(name) || p.reserved(ctx, name) {
		return jobs.KeptNotOver
	}
	return ""
}

func (p *pruning) pruneRun(ctx context.Context, name string) error {
	// Every job that needs a worktree takes this lock first.
	unlock, err := p.lock(ctx, p.runDir(name))
	if err != nil {
		return err
	}
	defer unlock()
	hold := p.whyKept(ctx, name)
	r, err := load[run](p.runPath(name))
	if r == nil {
		// A crash can leave a folder with no record, so its work is unknown.
		dir := p.runDir(name)
		item := jobs.Leftover{Run: name, Kind: jobs.LeftoverWorktree, Name: dir, Size: freeableSize(dir), Unsaved: err != nil, Kept: hold}
		p.settle(item, func() error { return removeAll(dir) })
		return nil
	}
	kept, err := p.pruneWork(ctx, r, hold)
	if err != nil {
		return err
	}
	if kept {
		hold = cmp.Or(hold, "other work of its run is kept")
	} else if p.hostsAnother(name) {
		hold = cmp.Or(hold, "another run works in it")
	}
	if p.pruneLaterCopies(ctx, r, hold) {
		hold = cmp.Or(hold, "a later copy of its run is kept")
	}
	if p.pruneBase(ctx, r, hold) {
		for _, older := range append(r.Older, olderRoot{Root: r.Root}) {
			cache := filepath.Dir(borrowed(older.Root.GitDir))
			p.needed[older.Root.Top] = true
			p.needed[cache] = true
		}
	}
	return ctx.Err()
}

// hostsAnother reports whether a run that stays works in a synced copy of this one's.
func (p *pruning) hostsAnother(name string) bool {
	for top := range p.needed {
		if t := p.treeAt(top); t != nil && t.Run == name && isSynced(t.Name) {
			return true
		}
	}
	return false
}

// pruneWork settles a run's worktrees and branches, and reports whether any stays.
func (p *pruning) pruneWork(ctx context.Context, r *run, hold string) (kept bool, err error) {
	refs := git.Store(p.env(), r.Root.CommonDir)
	branches := p.runBranches(ctx, refs, r)
	names, err := folders(p.runDir(r.Name))
	if err != nil {
		return false, err
	}
	for _, name := range slices.DeleteFunc(names, isSynced) {
		t, damaged := p.loadTree(r.Name, name)
		item := jobs.Leftover{Run: r.Name, Kind: jobs.LeftoverWorktree, Kept: hold, Unsaved: damaged != nil}
		if t == nil {
			t = &tree{Run: r.Name, Name: name, Layout: git.Layout{Top: filepath.Join(p.runDir(r.Name), name)}}
		}
		// A lost job's outputs may still lie here, among the ignored files that count for nothing.
		if hold == "" {
			if err := p.moveOwed(ctx, t); err != nil && !p.req.Force {
				item.Kept = err.Error()
			}
		}
		item.Name, item.Size = t.Top, freeableSize(t.Top)
		own := slices.IndexFunc(branches, func(b branch) bool { return b.name == t.Branch })
		saved := "refs/heads/" + t.Branch
		if own >= 0 && t.CommonDir != r.Root.CommonDir {
			saved = branches[own].tip // only the branches of the latest root are weighed for their work
		}
		if t.Branch != "" {
			p.noteUnsaved(ctx, &item, t, saved, cmp.Or(t.Start, p.baseOf(ctx, r, t.Head, ""), r.Base))
		}
		if own >= 0 {
			item.Unfetched = branches[own].unfetched
		}
		stays := p.settle(item, func() error { return p.removeTree(ctx, t) })
		kept = kept || stays
		if own >= 0 && branches[own].worktree == t.Top && !stays {
			branches[own].worktree = ""
		}
	}
	for _, b := range branches {
		item := jobs.Leftover{Run: r.Name, Kind: jobs.LeftoverBranch, Name: b.name, Unfetched: b.unfetched, Kept: hold}
		if b.worktree != "" {
			item.Kept = cmp.Or(hold, "it is checked out in "+b.worktree)
		}
		stays := p.settle(item, func() error { return refs.Run(ctx, "update-ref", "-d", "refs/heads/"+b.name, b.tip) })
		kept = kept || stays
	}
	return kept, nil
}

// pruneBase settles the run's synced copy or its base ref, and with it the
// run's folder. It reports whether that stays.
func (p *pruning) pruneBase(ctx context.Context, r *run, hold string) bool {
	item := jobs.Leftover{Run: r.Name, Kind: jobs.LeftoverRef, Name: baseRef(r.Name), Kept: hold}
	if t, _ := p.loadTree(r.Name, syncedName); t != nil {
		item.Kind, item.Name, item.Size = jobs.LeftoverSynced, t.Top, freeableSize(t.Top)
		p.noteUnsaved(ctx, &item, t, t.Head, t.Head)
	}
	return p.settle(item, func() error {
		if item.Kind == jobs.LeftoverRef && exists(r.Root.CommonDir) {
			if err := git.Store(p.env(), r.Root.CommonDir).Run(ctx, "update-ref", "-d", baseRef(r.Name)); err != nil {
				return err
			}
		}
		p.dropOlderRefs(ctx, r)
		return removeAll(p.runDir(r.Name))
	})
}
