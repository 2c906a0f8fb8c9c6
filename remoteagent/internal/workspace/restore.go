package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Restore makes a run's synced copy, and pins the snapshot as its base.
func (m *Manager) Restore(ctx context.Context, req jobs.Restore, pack io.Reader) (jobs.Restored, error) {
	req.Snapshot = renamed(req.Snapshot, unquoteName)
	name, s := safeName(req.Run), req.Snapshot
	if err := checkSnapshot(s); err != nil {
		return jobs.Restored{}, err
	}
	defer m.use(name)()
	defer m.use(m.cacheDir(s.Project, req.Root))()
	unlock, err := m.lock(ctx, m.runDir(name))
	if err != nil {
		return jobs.Restored{}, err
	}
	defer unlock()
	if req.Replaces != "" {
		return m.restoreLater(ctx, name, req, pack)
	}
	r, err := load[run](m.runPath(name))
	switch {
	case err != nil:
		return jobs.Restored{}, err
	case r != nil && r.Base == s.Work && m.treeAt(r.Root.Top) != nil:
		return r.restored(), nil // the reply to the first such call was lost
	case r != nil:
		return jobs.Restored{}, jobs.Errorf(jobs.CodeInvalid, "run %s has already started from other files", req.Run)
	}

	cache, err := m.receive(ctx, req, pack)
	if err != nil {
		return jobs.Restored{}, err
	}
	r = &run{Name: name, Base: s.Work}
	if err := m.buildCopy(ctx, r, cache, req, copyPlan{name: syncedName, record: m.runPath(name)}); err != nil {
		_ = removeAll(m.runDir(name))
		return jobs.Restored{}, err
	}
	return r.restored(), nil
}

func (r *run) restored() jobs.Restored { return jobs.Restored{Root: r.Root.Dir(), Notices: r.Notices} }

// receive puts a snapshot's objects in the project's cache, and returns that.
func (m *Manager) receive(ctx context.Context, req jobs.Restore, pack io.Reader) (cache string, err error) {
	s := req.Snapshot
	cache, err = m.openCache(ctx, s.Project, req.Root, s.Work)
	if err != nil {
		return "", err
	}
	if err := m.unpack(ctx, cache, pack); err != nil {
		return "", err
	}
	return cache, m.adopt(ctx, cache, s)
}

func checkSnapshot(s jobs.Snapshot) error {
	ids := slices.Concat([]string{s.Work, s.Index, cmp.Or(s.Head, s.Work)}, s.Shallow)
	valid := filepath.IsLocal(s.Name) && s.Name == filepath.Base(s.Name) && s.Name != "." && filepath.IsLocal(cmp.Or(s.Prefix, "."))
	for _, ref := range s.Refs {
		ids = append(ids, ref.Commit)
		valid = valid && strings.HasPrefix(ref.Name, "refs/") && strings.HasPrefix(cmp.Or(ref.Target, "refs/"), "refs/")
	}
	if !valid {
		return jobs.Errorf(jobs.CodeInvalid, "the snapshot names a folder or a ref that is not valid")
	}
	return git.CheckIDs(ids...)
}

// copyPlan says where a synced copy goes.
type copyPlan struct {
	// name is its folder's, and record the file that the run's record is written to once it is whole.
	name, record string
	// lenders are more folders whose objects it reads.
	lenders []string
}

// buildCopy makes a synced copy from the objects in cache, and fills in r.
func (m *Manager) buildCopy(ctx context.Context, r *run, cache string, req jobs.Restore, plan copyPlan) error {
	s := req.Snapshot
	notice := func(text string) { r.Notices = append(r.Notices, text) }
	dir := filepath.Join(m.runDir(r.Name), plan.name)
	if err := removeAll(dir); err != nil {
		return err
	}
	// Git follows the cache to the clone by itself, but Git LFS does not.
	objects := strings.TrimSpace(filepath.Join(cache, "objects") + "\n" + borrowed(cache))
	for _, lender := range plan.lenders {
		if !slices.Contains(strings.Split(objects, "\n"), lender) {
			objects += "\n" + lender
		}
	}
	repo, err := m.initRepo(ctx, filepath.Join(dir, s.Name), s.Work, objects, s.Shallow)
	if err != nil {
		return err
	}
	if err := m.checkOutSnapshot(ctx, repo, req, notice); err != nil {
		return err
	}
	t := &tree{Layout: repo.Layout, Run: r.Name, Name: plan.name, Head: s.Work, Filters: s.Filters}
	sourceTop, source := m.locate(ctx, t, m.absolute(req.Root), s.Prefix)
	fillLFS(ctx, repo, notice)
	if err := m.fillSubmodules(ctx, repo, sourceTop, notice); err != nil {
		return err
	}
	if err := restoreState(ctx, repo, r.Name, s); err != nil {
		return err
	}
	if err := os.MkdirAll(t.Dir(), 0o777); err != nil {
		return err
	}
	settingsDir := t.Dir()
	if source != "" && !exists(filepath.Join(settingsDir, settingsFile)) {
		settingsDir = source
	}
	if r.Settings, err = readSettings(settingsDir); err != nil {
		return err
	}
	if err := m.furnish(ctx, t, source, r.Settings, notice); err != nil {
		return err
	}
	if err := writeLines(filepath.Join(repo.GitDir, "info", "exclude"), s.Excludes, ignoreRules(t.Foreign)); err != nil {
		return err
	}
	r.Root = t.Layout
	t.Setup = r.Settings.Setup
	if err := remember(cache, s.Work); err != nil {
		return err
	}
	if err := m.storeTree(t); err != nil {
		return err
	}
	return store(plan.record, r)
}

// locate picks the copy's working folder. It returns the top of the
// computer's own checkout and the same folder there, if there is one.
func (m *Manager) locate(ctx context.Context, t *tree, root, prefix string) (top, dir string) {
	t.Prefix = prefix
	root, err := filepath.EvalSymlinks(root)
	if err != nil || !filepath.IsAbs(root) {
		return "", ""
	}
	clone, err := git.Find(ctx, m.env(), root)
	if err != nil {
		return "", root
	}
	if prefix == "" && exists(filepath.Join(t.Top, clone.Prefix)) {
		t.Prefix = clone.Prefix
	}
	if !exists(filepath.Join(clone.Top, t.Prefix)) || clone.Prefix != "" && !exists(filepath.Join(t.Top, clone.Prefix)) {
		return "", root
	}
	t.Sources = []string{clone.Top}
	return clone.Top, filepath.Join(clone.Top, t.Prefix)
}

// neutral are the settings that keep this computer's habits from changing what
// a synced copy holds or hides.
const neutral = `[core]
	excludesFile = /dev/null
	attributesFile = /dev/null
	autocrlf = false
	eol = lf
[gc]
	auto = 0
`

// neutralize adds those settings in one write, where git config would run for each.
func neutralize(repo git.Repo) error {
	path := filepath.Join(repo.GitDir, "config")
	own, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, append(own, neutral...), 0o666)
}

// checkOutSnapshot writes the working tree, and proves it whole by hashing it.
func (m *Manager) checkOutSnapshot(ctx context.Context, repo git.Repo, req jobs.Restore, notice func(string)) error {
	s := req.Snapshot
	if err := errors.Join(neutralize(repo), keepVerbatim(repo, s.Filters)); err != nil {
		return err
	}
	repo.Git = repo.WithoutLFS()
	if !m.checkOutDecrypted(ctx, repo, req) {
		if _, err := turnFiltersOff(ctx, repo, nil); err != nil {
			return err
		}
		if err := checkOutWhole(ctx, repo, s); err != nil {
			return err
		}
		tellOfEncrypted(s.Filters, notice)
	}
	tellOfDiffering(seen(s.Seen).differing(repo.Top), notice)
	return nil
}

func checkOutWhole(ctx context.Context, repo git.Repo, s jobs.Snapshot) error {
	for _, args := range [][]string{
		{"rev-list", "--quiet", "--max-count=1000", s.Work, "--"},
		{"rev-list", "--quiet", "--objects", "--no-walk", s.Index, "--"},
		{"update-ref", "--no-deref", "HEAD", s.Work},
	} {
		if err := repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	if err := writeFiles(ctx, repo, s.Work); err != nil {
		return err
	}
	found, err := repo.StageSince(ctx, s.Work, nil, func(string) {})
	if err != nil || len(found.Changed) == 0 {
		return err
	}
	return jobs.Errorf(jobs.CodeInvalid, "the synced copy differs from your checkout in %s: "+
		"the computer's disk may fold the case of names", someFiles(paths(found.Changed)))
}

// namesPerCommand keeps a command line within any system's limit.
const namesPerCommand = 100

// restoreState sets the refs, HEAD and the index as they were.
func restoreState(ctx context.Context, repo git.Repo, run string, s jobs.Snapshot) error {
	var updates strings.Builder
	fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", baseRef(run), s.Work)
	commands := [][]string{{"read-tree", "--reset", s.Index}}
	if s.Branch != "" {
		commands = append(commands, []string{"symbolic-ref", "HEAD", "refs/heads/" + s.Branch})
	} else {
		commands = append(commands, []string{"update-ref", "--no-deref", "HEAD", cmp.Or(s.Head, s.Work)})
	}
	for _, ref := range s.Refs {
		if ref.Target != "" {
			commands = append(commands, []string{"symbolic-ref", ref.Name, ref.Target})
			continue
		}
		fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", ref.Name, ref.Commit)
		if ref.Upstream != "" {
			// The remote gets no URL, which could hold a password.
			commands = append(commands, []string{"config", "branch." + s.Branch + ".remote", "."},
				[]string{"config", "--", "branch." + s.Branch + ".merge", ref.Upstream})
		}
	}
	for files := range slices.Chunk(s.Intended, namesPerCommand) {
		commands = append(commands, append([]string{"add", "--force", "--intent-to-add", "--"}, files...))
	}
	tags, err := readTags(ctx, repo, s.Tags)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		fmt.Fprintf(&updates, "update %s\x00%s\x00\x00", tag.ref, tag.id)
	}
	if _, err := repo.Feed(ctx, updates.String(), "update-ref", "-z", "--stdin"); err != nil {
		return err
	}
	for _, args := range commands {
		if err := repo.Run(ctx, args...); err != nil {
			return err
		}
	}
	return repo.Update(ctx, s.Hidden, "--assume-unchanged")
}
