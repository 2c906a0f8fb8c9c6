package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A run that has begun can be sent a newer checkout. That becomes a synced copy beside
// the old root, work/RUN/synced-KEY, and reads the old one's objects, so all earlier work
// can be shown, merged and applied from it. Building it changes nothing of the run's.
// The run takes it up when a job or a merge first names it, so the controller's manifest
// alone says which files a run has, however a sync was cut short.

// laterPrefix begins the name of such a copy.
const laterPrefix = syncedName + "-"

func isSynced(name string) bool { return name == syncedName || strings.HasPrefix(name, laterPrefix) }

// olderRoot is a root that a run has left.
type olderRoot struct {
	Root git.Layout `json:"root"`
	Base string     `json:"base"`
	// Branches are the run's there, when it left: a commit and a ref on each line.
	Branches string `json:"branches,omitempty"`
}

// bases are all that the run has had, the latest last.
func (r *run) bases() (all []string) {
	for _, older := range r.Older {
		all = append(all, older.Base)
	}
	return append(all, r.Base)
}

// offeredPath holds the record that a run has once it takes up a later copy.
func (m *Manager) offeredPath(run, copyName string) string {
	return filepath.Join(m.runDir(run), ".run-"+copyName+".json")
}

// restoreLater builds the copy that is to replace a run's root. The caller holds the run's lock.
func (m *Manager) restoreLater(ctx context.Context, name string, req jobs.Restore, pack io.Reader) (jobs.Restored, error) {
	s := &req.Snapshot
	if t := m.treeAt(req.Replaces); t != nil && isSynced(t.Name) && t.Head == s.Work {
		return jobs.Restored{Root: req.Replaces}, nil
	}
	plan := copyPlan{name: laterPrefix + digest(req.Replaces, s.Work)}
	plan.record = m.offeredPath(name, plan.name)
	if r, _ := load[run](plan.record); r != nil { // a damaged one is made again
		return r.restored(), nil
	}
	cache, err := m.receive(ctx, req, pack)
	if err != nil {
		return jobs.Restored{}, err
	}
	if old, err := git.Find(ctx, m.env(), req.Replaces); err == nil { // or else no job has committed anything
		plan.lenders = lendersOf(old.CommonDir)
		s.Shallow = sorted(slices.Concat(s.Shallow, old.Shallow()))
	}
	r := &run{Name: name, Base: s.Work}
	if err := m.buildCopy(ctx, r, cache, req, plan); err != nil {
		_ = removeAll(filepath.Join(m.runDir(name), plan.name))
		_ = os.Remove(m.treePath(name, plan.name))
		return jobs.Restored{}, err
	}
	return r.restored(), nil
}

// lendersOf lists all the folders that hold a repository's objects, since git follows only a short chain of them.
func lendersOf(gitDir string) []string {
	listed, _ := os.ReadFile(alternatesPath(gitDir)) // most have none
	others := slices.DeleteFunc(strings.Split(string(listed), "\n"), func(dir string) bool { return !filepath.IsAbs(dir) })
	return append(others, filepath.Join(gitDir, "objects"))
}

// takeUp makes root the run's own, if that is a later copy which it has not had yet.
func (m *Manager) takeUp(ctx context.Context, name, root string) error {
	t := m.treeAt(root)
	if t == nil || t.Run != name || !strings.HasPrefix(t.Name, laterPrefix) {
		return nil
	}
	unlock, err := m.lock(ctx, m.runDir(name))
	if err != nil {
		return err
	}
	defer unlock()
	r, err := load[run](m.runPath(name))
	had := func(older olderRoot) bool { return older.Root.Top == t.Top }
	if err != nil || r != nil && (r.Root.Top == t.Top || slices.ContainsFunc(r.Older, had)) {
		return err
	}
	next, err := load[run](m.offeredPath(name, t.Name))
	if err != nil {
		return err
	}
	if next == nil {
		return jobs.Errorf(jobs.CodeInvalid, "the synced copy %s is not whole: "+jobs.AdviseNewRun, t.Top)
	}
	if r != nil {
		branches, err := m.copyBranches(ctx, r.Root.CommonDir, next, branchPrefix(name))
		if err != nil {
			return err
		}
		next.Fetched = r.Fetched
		next.Older = append(r.Older, olderRoot{Root: r.Root, Base: r.Base, Branches: branches})
	}
	return store(m.runPath(name), next)
}

// copyBranches gives r's root the branches of an older one that match a pattern, and returns them as olderRoot has them.
func (m *Manager) copyBranches(ctx context.Context, from string, r *run, pattern string) (string, error) {
	if !exists(from) {
		return "", nil
	}
	branches, err := git.Store(m.env(), from).Text(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads/"+pattern)
	if err != nil {
		return "", err
	}
	var updates strings.Builder
	for line := range strings.Lines(branches) {
		tip, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		fmt.Fprintf(&updates, "update %s %s\n", ref, tip)
	}
	_, err = git.At(m.env(), r.Root).Feed(ctx, updates.String(), "update-ref", "--stdin")
	return branches, err
}

// hasCopy reports whether the run has a synced copy of its own.
func (m *Manager) hasCopy(run string) bool {
	names, _ := folders(m.runDir(run)) // one that cannot be read fails when it is pruned
	return slices.ContainsFunc(names, isSynced)
}

// pruneLaterCopies settles the copies that `resume --sync` made, and reports whether any stays.
func (p *pruning) pruneLaterCopies(ctx context.Context, r *run, hold string) (kept bool) {
	names, _ := folders(p.runDir(r.Name)) // pruneWork has read it
	for _, name := range names {
		t, _ := p.loadTree(r.Name, name) // half a copy holds no work, and goes with the run's folder
		if t == nil || !strings.HasPrefix(name, laterPrefix) {
			continue
		}
		item := jobs.Leftover{Run: r.Name, Kind: jobs.LeftoverSynced, Name: t.Top, Size: freeableSize(t.Top), Kept: hold}
		p.noteUnsaved(ctx, &item, t, t.Head, t.Head)
		stays := p.settle(item, func() error { return removeAll(filepath.Join(p.runDir(r.Name), name)) })
		kept = kept || stays
	}
	return kept
}

// dropOlderRefs removes what a run left in its older roots, which may be the user's own
// repositories. A branch that has moved since, or is checked out, is the user's and stays.
func (p *pruning) dropOlderRefs(ctx context.Context, r *run) {
	for _, older := range r.Older {
		refs := git.Store(p.env(), older.Root.CommonDir)
		worktrees, err := refs.Text(ctx, "worktree", "list", "--porcelain")
		if err != nil {
			continue // it has gone
		}
		_ = refs.Run(ctx, "update-ref", "-d", baseRef(r.Name))
		for line := range strings.Lines(older.Branches) {
			tip, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
			if strings.HasPrefix(ref, "refs/heads/"+branchPrefix(r.Name)) && !strings.Contains(worktrees+"\n", "branch "+ref+"\n") {
				_ = refs.Run(ctx, "update-ref", "-d", ref, tip)
			}
		}
	}
}
