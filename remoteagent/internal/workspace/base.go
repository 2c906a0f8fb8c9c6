package workspace

import (
	"context"
	"path/filepath"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

const baseMessage = "Uncommitted work at the start of a packetflow run"

// run is the record of a run that has a base.
type run struct {
	Name string     `json:"name"`
	Root git.Layout `json:"root"`
	Base string     `json:"base"`
	// Settings are read once, so that all of a run's worktrees are alike.
	Settings settings `json:"settings"`
	// Seen are the root's files that a worktree may have in another form.
	Seen seen `json:"seen,omitempty"`
	// Plain is set if Root is known to have no git filter set up and Base no
	// submodule. A worktree at Base then need not ask git for either.
	Plain bool `json:"plain,omitempty"`
	// Notices are those of the sync that made Root.
	Notices []string `json:"notices,omitempty"`
	// Fetched are the commits that the user has taken away.
	Fetched []string `json:"fetched,omitempty"`
	// Older are the roots that it had before a later sync, in order.
	Older []olderRoot `json:"older,omitempty"`
}

func (r *run) plainAt(commit string) bool { return r.Plain && commit == r.Base }

func (m *Manager) runPath(name string) string { return filepath.Join(m.runDir(name), ".run.json") }

// pin returns a run's record. The first call makes it, with a snapshot of
// root as the base.
func (m *Manager) pin(ctx context.Context, name, root string, notice func(string)) (*run, error) {
	if err := m.takeUp(ctx, name, root); err != nil {
		return nil, err
	}
	unlock, err := m.lock(ctx, m.runDir(name))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if r, err := load[run](m.runPath(name)); r != nil || err != nil {
		return r, err
	}
	repo, err := git.Find(ctx, m.env(), root)
	if err != nil {
		return nil, err
	}
	r := &run{Name: name, Root: repo.Layout}
	if r.Settings, err = readSettings(repo.Dir()); err != nil {
		return nil, err
	}
	if err := m.freeze(ctx, r, repo, notice); err != nil {
		return nil, err
	}
	if err := repo.Run(ctx, "update-ref", baseRef(name), r.Base); err != nil {
		return nil, err
	}
	return r, store(m.runPath(name), r)
}

// pinLike is pin for a run that goes on from an earlier one, whose base and settings it takes.
func (m *Manager) pinLike(ctx context.Context, name, earlier string) (*run, error) {
	unlock, err := m.lock(ctx, m.runDir(name))
	if err != nil {
		return nil, err
	}
	defer unlock()
	if r, err := load[run](m.runPath(name)); r != nil || err != nil {
		return r, err
	}
	r, err := load[run](m.runPath(earlier))
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, jobs.Errorf(jobs.CodeInvalid, "the files of run %s are no longer on this computer: it was pruned", earlier)
	}
	r.Name = name
	r.Notices = nil
	r.Fetched = nil
	if err := git.At(m.env(), r.Root).Run(ctx, "update-ref", baseRef(name), r.Base); err != nil {
		return nil, err
	}
	return r, store(m.runPath(name), r)
}

// freeze makes a commit of the working tree as it stands r's base.
func (m *Manager) freeze(ctx context.Context, r *run, repo git.Repo, notice func(string)) error {
	c, err := m.newCapture(ctx, repo, false, notice)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.stage(ctx); err != nil {
		return err
	}
	return together(func() error {
		files, err := c.files(ctx)
		if err != nil {
			return err
		}
		c.tellOfMissingFilters(files)
		r.Seen = c.seenInRoot(files)
		r.Plain = !c.nested && len(c.settings.Filters()) == 0
		return nil
	}, func() error {
		tree, err := c.repo.WriteTree(ctx)
		if err == nil {
			r.Base, err = repo.Freeze(ctx, c.head, tree, baseMessage)
		}
		return err
	})
}
