package workspace

import (
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/outputs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// owed says which files of a worktree are a job's outputs. It is stored until they
// have been moved, so that no commit takes them, not even that of a lost job's work.
type owed struct {
	Run      string           `json:"run"`
	Job      string           `json:"job"`
	Patterns outputs.Patterns `json:"patterns"`
}

func (m *Manager) owedPath(t *tree) string { return m.treePath(t.Run, t.Name) + ".outputs" }

// expectOutputs has the lease's end move the files that the job's spec names.
func (o *opening) expectOutputs() error {
	if len(o.spec.Outputs) == 0 || !o.lease.Place.Writable {
		return nil
	}
	t := o.treeAt(o.lease.Place.Dir)
	if t == nil {
		return jobs.Errorf(jobs.CodeInvalid, "only a job that has a worktree can name outputs")
	}
	debt := owed{Run: o.spec.Run, Job: o.spec.ID, Patterns: o.spec.Outputs}
	finish := o.lease.finish
	o.lease.finish = func(ctx context.Context) (*jobs.Change, error) {
		if now := o.treeAt(t.Top); now != nil {
			t = now // setup has added to it
		}
		unmatched, err := o.moveOutputs(ctx, t, debt)
		if len(unmatched) > 0 && err == nil {
			o.notice("no file matches these patterns of its outputs: " + strings.Join(unmatched, ", "))
		}
		if err != nil || finish == nil {
			return nil, err
		}
		return finish(ctx)
	}
	return store(o.owedPath(t), debt)
}

// moveOwed moves the outputs that a job has left in t because it was lost.
func (m *Manager) moveOwed(ctx context.Context, t *tree) error {
	debt, err := load[owed](m.owedPath(t))
	if debt != nil {
		_, err = m.moveOutputs(ctx, t, *debt)
	}
	return err
}

// RescueOutputs moves the outputs that a lost job has left in its worktree, if there are any.
func (m *Manager) RescueOutputs(ctx context.Context, runID, jobID string) error {
	name := safeName(runID)
	entries, _ := os.ReadDir(m.runDir(name)) // a run with no worktree has no folder
	for _, entry := range entries {
		treeName, owes := strings.CutSuffix(entry.Name(), ".json.outputs")
		if !owes {
			continue
		}
		t, _ := m.loadTree(name, treeName) // without its record it stays as it is, until prune
		if t == nil {
			continue
		}
		if debt, _ := load[owed](m.owedPath(t)); debt != nil && debt.Job == jobID {
			return m.moveOwed(ctx, t)
		}
	}
	return nil
}

func (m *Manager) moveOutputs(ctx context.Context, t *tree, debt owed) (unmatched outputs.Patterns, _ error) {
	folder, err := outputs.In(m.state).Of(debt.Run, debt.Job)
	if err != nil {
		return nil, err
	}
	foreign := setOf(mapNames(t.Foreign, path.Clean))
	work := outputs.Work{Top: t.Top, Dir: t.Dir()}
	unmatched, err = folder.Gather(work, debt.Patterns, func(name string) bool { return foreign[path.Join(t.Prefix, name)] })
	if err == nil {
		err = m.restoreTracked(ctx, t, debt.Patterns)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot move the outputs, some of which are still in %s: %w", t.Dir(), err)
	}
	return unmatched, os.RemoveAll(m.owedPath(t))
}

// restoreTracked puts back the matching files of t's last commit, so that the change neither edits nor removes them.
func (m *Manager) restoreTracked(ctx context.Context, t *tree, patterns outputs.Patterns) error {
	dir, remove, err := m.scratch()
	if err != nil {
		return err
	}
	defer remove()
	// The worktree's own index may be locked by a process that was cut off.
	repo := m.repo(t).Env("GIT_INDEX_FILE=" + path.Join(dir, "index"))
	if err := repo.Run(ctx, "read-tree", t.Head); err != nil {
		return err
	}
	index, err := repo.Index(ctx)
	if err != nil {
		return err
	}
	var moved []string
	for _, entry := range index {
		file := path.Join(t.Top, entry.Path)
		name, inside := within(t.Dir(), file)
		if inside && entry.Mode != git.ModeSubmodule && patterns.Match(name) && !exists(file) {
			moved = append(moved, entry.Path)
		}
	}
	return repo.CheckOut(ctx, moved, "--force")
}

// pruneOutputs settles the outputs of each job. Those that were fetched may go.
func (p *pruning) pruneOutputs(ctx context.Context) error {
	all := outputs.In(p.state)
	runs, err := all.Runs()
	if err != nil {
		return err
	}
	for _, run := range slices.DeleteFunc(runs, func(run string) bool { return !p.named(safeName(run)) }) {
		items, err := all.Leftovers(run)
		if err != nil {
			return err
		}
		hold := p.whyKept(ctx, safeName(run))
		freed := len(items) == 0
		for _, item := range items {
			item.Kept = hold
			if hold == "" && item.Unfetched && !p.req.Force {
				item.Kept = "nobody has fetched them: `packetflow workflows fetch " + run + " --job " + path.Base(item.Name) + "` does"
			}
			kept := p.settle(item, outputs.Folder{Dir: item.Name}.Remove)
			freed = freed || !kept
		}
		if freed && hold == "" && p.req.Remove {
			if err := all.DropViews(run); err != nil {
				return err
			}
		}
	}
	return nil
}
