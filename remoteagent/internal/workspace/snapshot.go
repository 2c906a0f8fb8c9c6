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
	head, err := repo.Head(ctx)
	if err != nil {
		return jobs.Snapshot{}, err
	}
	s := jobs.Snapshot{Name: filepath.Base(repo.Top), Prefix: repo.Prefix, Head: head.ID, Shallow: repo.Shallow(), Excludes: m.excludes(ctx, repo)}
	if err := m.recordFiles(ctx, repo, head, &s); err != nil {
		return s, err
	}
	return s, m.recordHistory(ctx, repo, &s)
}

func (m *Manager) recordFiles(ctx context.Context, repo git.Repo, head git.Commit, s *jobs.Snapshot) error {
	notice := func(text string) { s.Notices = append(s.Notices, text) }
	dir, remove, err := m.scratch()
	if err != nil {
		return err
	}
	defer remove()
	if repo, err = repo.Scratch(dir); err != nil {
		return err
	}
	if s.Intended, err = repo.List(ctx, "diff-files", "-z", "--name-only", "--diff-filter=A", "--ita-invisible-in-index", "--ignore-submodules"); err != nil {
		return err
	}
	index, unmerged := repo.Text(ctx, "write-tree")
	work, err := repo.Stage(ctx, nil, notice)
	if err != nil {
		return err
	}
	if unmerged != nil {
		notice("a merge is unfinished here: its files travel as they stand, all unstaged")
		index = cmp.Or(head.Tree, work)
	}
	if exists(filepath.Join(repo.Top, ".gitmodules")) {
		if edited := editedSubmodules(ctx, repo); len(edited) > 0 {
			notice("uncommitted work in submodules does not travel: " + some(edited))
		}
	}
	if s.Work, err = repo.Freeze(ctx, head, work, baseMessage); err != nil {
		return err
	}
	s.Index, err = repo.Freeze(ctx, head, index, "Staged work at the start of a packetflow run")
	return err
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
	s.Project = digest(slices.Concat(origins, s.Shallow)...)
	if s.Head == "" {
		s.Project = digest(repo.Top)
	}
	switch {
	case repo.Partial() && s.Head != "":
		// Sending its history would first download all of it.
		s.Project, s.Shallow = digest(s.Project, "partial"), []string{s.Head}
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
