package workspace

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// Snapshot records the checkout that holds dir. Its only trace there is
// objects that no ref names, as after git stash create.
func (m *Manager) Snapshot(ctx context.Context, dir string) (jobs.Snapshot, error) {
	repo, err := git.Find(ctx, m.env(), dir)
	if err != nil {
		return jobs.Snapshot{}, err
	}
	if err := checkNotIgnored(ctx, repo); err != nil {
		return jobs.Snapshot{}, err
	}
	s := jobs.Snapshot{Name: filepath.Base(repo.Top), Prefix: repo.Prefix, Shallow: repo.Shallow(), Excludes: m.excludes(ctx, repo)}
	c, err := m.newCapture(ctx, repo, true, func(text string) { s.Notices = append(s.Notices, text) })
	if err != nil {
		return s, err
	}
	defer c.close()
	s.Head = c.head.ID
	if err := c.recordFiles(ctx, &s); err != nil {
		return s, err
	}
	if err := m.recordHistory(ctx, repo, &s); err != nil {
		return s, err
	}
	s.Tags, err = recordTags(ctx, repo, s.Head)
	if s.Tags != "" {
		s.Lines = append(s.Lines, []string{s.Tags})
	}
	return renamed(s, quoteName), err
}

// renamed passes the names in a snapshot, which may hold any bytes, through change.
func renamed(s jobs.Snapshot, change func(string) string) jobs.Snapshot {
	s.Name = change(s.Name)
	s.Prefix = change(s.Prefix)
	s.Branch = change(s.Branch)
	s.Excludes = change(s.Excludes)
	s.Intended = mapNames(s.Intended, change)
	s.Hidden = mapNames(s.Hidden, change)
	s.Refs = slices.Clone(s.Refs)
	for i, ref := range s.Refs {
		s.Refs[i] = jobs.Ref{Name: change(ref.Name), Commit: ref.Commit, Target: change(ref.Target), Upstream: change(ref.Upstream)}
	}
	return s
}

func (c *capture) recordFiles(ctx context.Context, s *jobs.Snapshot) (err error) {
	s.Intended, err = c.repo.List(ctx,
		"diff-files", "-z", "--name-only", "--diff-filter=A", "--ita-invisible-in-index", "--ignore-submodules")
	if err != nil {
		return err
	}
	index, unmerged := c.repo.Text(ctx, "write-tree")
	if err := c.stage(ctx); err != nil {
		return err
	}
	files, err := c.files(ctx)
	if err != nil {
		return err
	}
	c.tellOfOtherFiles(ctx)
	if err := c.unfilter(ctx, files, &s.Filters); err != nil {
		return err
	}
	s.Seen = c.seenElsewhere(files, s.Filters)
	work, err := c.repo.WriteTree(ctx)
	if err != nil {
		return err
	}
	if unmerged != nil {
		c.notice("a merge is unfinished here: its files travel as they stand, all unstaged")
		index = cmp.Or(c.head.Tree, work)
	}
	if s.Hidden, err = c.hidden(ctx, files, index, work); err != nil {
		return err
	}
	if s.Work, err = c.repo.Freeze(ctx, c.head, work, baseMessage); err != nil {
		return err
	}
	s.Index, err = c.repo.Freeze(ctx, c.head, index, "Staged work at the start of a packetflow run")
	return err
}

// tellOfOtherFiles says where a synced copy has fewer files than the checkout, or more.
func (c *capture) tellOfOtherFiles(ctx context.Context) {
	if c.nested {
		if edited := editedSubmodules(ctx, c.repo, c.repo.Top); len(edited) > 0 {
			c.notice("uncommitted work in submodules does not travel: " + someFiles(edited))
		}
	}
	if c.settings.Is("core.sparsecheckout", true) && slices.ContainsFunc(c.index, func(e git.Indexed) bool { return e.SkipWorktree }) {
		c.notice("this is a sparse checkout, but jobs get all of the project's files")
	}
}

// hidden lists the files that differ between the trees index and work, and
// that git status does not show here: by a flag, or since a filter undoes the difference.
func (c *capture) hidden(ctx context.Context, files []staged, index, work string) ([]string, error) {
	if index == work {
		return nil, nil
	}
	differing, err := c.repo.Compare(ctx, index, work)
	flagged, stored := map[string]bool{}, map[string]git.Entry{}
	for _, entry := range c.index {
		flagged[entry.Path] = entry.AssumeUnchanged || entry.SkipWorktree
	}
	for _, file := range files {
		stored[file.Path] = file.Entry
	}
	return paths(slices.DeleteFunc(differing, func(e git.Entry) bool {
		return !e.Before().Exists() || !flagged[e.Path] && stored[e.Path] != e.Before()
	})), err
}

func (m *Manager) recordHistory(ctx context.Context, repo git.Repo, s *jobs.Snapshot) error {
	branch, err := repo.Text(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !git.Exited(err, 1) {
		return err
	}
	s.Branch = strings.TrimPrefix(branch, "refs/heads/")
	origins, err := m.origins(ctx, repo, s.Head)
	if err != nil {
		return err
	}
	s.Origins = origins
	s.Project = digest(slices.Concat(origins, s.Shallow)...)
	if s.Head == "" {
		s.Project = digest(repo.Top)
	}
	switch {
	case repo.Partial() && s.Head != "":
		// Sending its history would first download all of it.
		s.Project = digest(s.Project, "partial")
		s.Shallow = []string{s.Head}
		s.Notices = append(s.Notices, "this is a partial clone, so its history does not travel")
		if branch != "" {
			s.Refs = []jobs.Ref{{Name: branch, Commit: s.Head}}
		}
	default:
		if s.Refs, err = usefulRefs(ctx, repo, branch); err != nil {
			return err
		}
	}
	s.Lines = [][]string{{s.Work}}
	tips := []string{s.Head}
	for _, ref := range s.Refs {
		tips = append(tips, ref.Commit)
	}
	for i, tip := range tips {
		if tip == "" || slices.Index(tips, tip) < i {
			continue
		}
		history, err := repo.Text(ctx, "rev-list", "--first-parent", "--max-count=5000", tip, "--")
		if err != nil {
			return err
		}
		s.Lines = append(s.Lines, append(sample(strings.Fields(history)), origins[:min(len(origins), 4)]...))
	}
	return nil
}

// sample picks commits ever further apart, so that a few dozen ids find a
// recent one that another clone has.
func sample(history []string) []string {
	var picked []string
	for i := 0; i < len(history); i += 1 + i/4 {
		picked = append(picked, history[i])
	}
	return picked
}

// usefulRefs lists the branch and what it is commonly compared with.
func usefulRefs(ctx context.Context, repo git.Repo, branch string) ([]jobs.Ref, error) {
	const remoteDefault = "refs/remotes/origin/HEAD"
	out, err := repo.Text(ctx, "for-each-ref", "--format=%(refname) %(objectname) %(symref) %(upstream)", "refs/heads/", "refs/remotes/")
	if err != nil {
		return nil, err
	}
	all := map[string]jobs.Ref{}
	for line := range strings.SplitSeq(out, "\n") {
		if f := strings.Split(line, " "); len(f) == 4 {
			all[f[0]] = jobs.Ref{Name: f[0], Commit: f[1], Target: f[2], Upstream: f[3]}
		}
	}
	names := []string{branch, all[branch].Upstream, remoteDefault}
	for _, name := range []string{strings.TrimPrefix(all[remoteDefault].Target, "refs/remotes/origin/"), "main", "master"} {
		names = append(names, "refs/heads/"+name, "refs/remotes/origin/"+name)
	}
	var refs []jobs.Ref
	for i, name := range names {
		if ref, ok := all[name]; ok && slices.Index(names, name) == i {
			if name != branch {
				ref.Upstream = ""
			}
			refs = append(refs, ref)
		}
	}
	return refs, nil
}
