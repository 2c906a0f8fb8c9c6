package workspace

import (
	"bufio"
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

// Holds names commits that a sender may leave out.
func (m *Manager) Holds(ctx context.Context, probe jobs.Probe) ([]string, error) {
	if probe.Project != "" {
		return m.cacheHolds(ctx, probe)
	}
	repo, err := m.findWith(ctx, probe.Root)
	if err != nil {
		return nil, err
	}
	if probe.Sample {
		return m.sampleHistory(ctx, repo)
	}
	held, err := firstHeld(ctx, repo.Git, probe.Lines)
	// A sample of the other clone's history can miss all of a shallow one.
	return append(held, repo.Shallow()...), err
}

// sampleHistory picks commits that another clone is likely to have, the best first.
func (m *Manager) sampleHistory(ctx context.Context, repo git.Repo) ([]string, error) {
	unlock, err := m.checkout(repo.Layout).Lock(ctx)
	if err != nil {
		return nil, err
	}
	unlock() // any Merge has ended
	head, err := repo.Head(ctx)
	if err != nil {
		return nil, err
	}
	s := jobs.Snapshot{Head: head.ID, Work: head.ID}
	if err := m.recordHistory(ctx, repo, &s); err != nil || head.ID == "" {
		return nil, err
	}
	return slices.Concat(s.Lines...), nil
}

func firstHeld(ctx context.Context, g git.Git, lines [][]string) ([]string, error) {
	present, err := g.Present(ctx, slices.Concat(lines...))
	var held []string
	for _, line := range lines {
		i := slices.IndexFunc(line, func(id string) bool { return slices.Contains(present, id) })
		if i >= 0 && !slices.Contains(held, line[i]) {
			held = append(held, line[i])
		}
	}
	return held, err
}

// Pack writes the cover of a change, the LFS content that is new in the first
// wanted commit, and then a thin git pack.
func (m *Manager) Pack(ctx context.Context, req jobs.Pack, pack io.Writer) error {
	if len(req.Want) == 0 {
		return jobs.Errorf(jobs.CodeInvalid, "a pack needs a commit")
	}
	repo, err := m.findWith(ctx, req.Dir, req.Want...)
	if err != nil {
		return err
	}
	if err := git.CheckIDs(req.Shallow...); err != nil {
		return err
	}
	have, err := repo.Present(ctx, req.Have)
	if err != nil {
		return err
	}
	if req.Base != "" {
		return m.packChange(ctx, repo, req, have, pack)
	}
	if req.Tags != "" && !slices.Contains(have, req.Tags) {
		tags, err := readTags(ctx, repo, req.Tags)
		if err != nil {
			return err
		}
		req.Want = append(slices.Clone(req.Want), req.Tags)
		for _, tag := range tags {
			req.Want = append(req.Want, tag.id)
		}
	}
	return writePack(ctx, repo, req, have, pack)
}

func (m *Manager) packChange(ctx context.Context, repo git.Repo, req jobs.Pack, have []string, pack io.Writer) error {
	if err := git.CheckIDs(req.Base); err != nil {
		return err
	}
	dir, remove, err := m.scratch()
	if err != nil {
		return err
	}
	defer remove()
	if repo, err = repo.Quarantine(dir); err != nil {
		return err
	}
	c, err := m.coverChange(ctx, repo, dir, req.Base, req.Want[0], have)
	if err == nil {
		err = c.write(pack)
	}
	if err != nil {
		return err
	}
	req.Want = []string{c.Commit, c.Base}
	return writePack(ctx, repo, req, have, pack)
}

func writePack(ctx context.Context, repo git.Repo, req jobs.Pack, have []string, pack io.Writer) error {
	if err := sendLFS(ctx, repo, req.Want[0], have, pack); err != nil {
		return err
	}
	var revisions strings.Builder
	for _, id := range req.Shallow {
		revisions.WriteString("--shallow " + id + "\n")
	}
	revisions.WriteString(strings.Join(slices.Concat(req.Want, []string{"--not"}, have), "\n") + "\n")
	// --shallow makes every commit of have a base for deltas, ancestor or
	// not. Bitmaps and the sparse walk would each send more than is needed.
	return repo.Config("pack.useBitmaps=false", "pack.useSparse=false").Stream(ctx, strings.NewReader(revisions.String()), pack,
		"pack-objects", "--revs", "--thin", "--shallow", "--delta-base-offset", "--stdout", "--quiet")
}

// findWith returns the repository that holds dir, if it has all the commits.
func (m *Manager) findWith(ctx context.Context, dir string, commits ...string) (git.Repo, error) {
	if !exists(dir) {
		return git.Repo{}, jobs.Errorf(jobs.CodeNotFound, "%s is no longer on this computer: it was moved, or pruned", dir)
	}
	repo, err := git.Find(ctx, m.env(), dir)
	if err != nil {
		return repo, err
	}
	present, err := repo.Present(ctx, commits)
	if err == nil && len(present) != len(commits) {
		err = jobs.Errorf(jobs.CodeNotFound, "the work is no longer in %s: it was pruned, or the clone was replaced", repo.Top)
	}
	return repo, err
}

// Diff writes the whole patch between two commits.
func (m *Manager) Diff(ctx context.Context, root, base, commit string, patch io.Writer) error {
	repo, err := m.findWith(ctx, root, base, commit)
	if err != nil {
		return err
	}
	return diff(ctx, repo.Git, base, commit, patch, "--binary", "--full-index")
}

// unpack adds what Pack wrote to the repository at gitDir. Git sees none of
// the objects until all have arrived and passed the checks in options.
func (m *Manager) unpack(ctx context.Context, gitDir string, pack io.Reader, options ...string) error {
	incoming, err := os.MkdirTemp(filepath.Join(gitDir, "objects"), "tmp_objdir-packetflow-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(incoming)
	in := bufio.NewReader(pack)
	if err := receiveLFS(in, gitDir, incoming); err != nil {
		return err
	}
	header, err := in.Peek(12)
	if err != nil {
		return fmt.Errorf("the pack of git objects is cut short: %w", err)
	}
	if string(header[8:]) == "\x00\x00\x00\x00" { // the count of objects
		_, err := io.Copy(io.Discard, in)
		return err
	}
	args := slices.Concat([]string{"index-pack", "--stdin", "--fix-thin"}, options, []string{filepath.Join(incoming, "new.pack")})
	out := git.Capped{Limit: 100}
	if err := git.Store(m.env(), gitDir).Stream(ctx, in, &out, args...); err != nil {
		return err
	}
	id, _, _ := strings.Cut(strings.TrimPrefix(out.String(), "pack\t"), "\n")
	packs := filepath.Join(gitDir, "objects", "pack")
	if err := errors.Join(git.CheckIDs(id), os.MkdirAll(packs, 0o777)); err != nil {
		return err
	}
	// The index goes last, since it is what git looks for.
	for _, suffix := range []string{".pack", ".idx"} {
		if err := os.Rename(filepath.Join(incoming, "new"+suffix), filepath.Join(packs, "pack-"+id+suffix)); err != nil {
			return err
		}
	}
	return nil
}
