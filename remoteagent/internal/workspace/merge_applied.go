package workspace

import (
	"context"
	"path/filepath"
	"slices"
)

// applied is the commits that have been merged into one checkout, the latest last.
type applied struct {
	Commits []string `json:"commits"`
}

// maxApplied bounds that record.
const maxApplied = 200

func (m *Manager) appliedPath(top string) string {
	return filepath.Join(m.state, "applied", digest(top)+".json")
}

func (m *Manager) appliedIn(top string) []string {
	record, _ := load[applied](m.appliedPath(top)) // without it a later apply may only report a needless conflict
	if record == nil {
		return nil
	}
	return record.Commits
}

// noteApplied adds a commit to the record. The caller has the checkout's lock.
func (m *Manager) noteApplied(top, commit string) {
	if commits := m.appliedIn(top); !slices.Contains(commits, commit) {
		commits = append(commits[max(len(commits)+1-maxApplied, 0):], commit)
		_ = store(m.appliedPath(top), applied{commits})
	}
}

// tryMerge finds out whether the checkout has the change already. It has if merging would alter
// no file. A conflict leaves that open, since the user may have edited the same lines after
// an apply, so then the record of applied commits decides.
func (m *Manager) tryMerge(ctx context.Context, g *merging, top string) error {
	sides, err := g.sides(ctx)
	if err != nil || g.merged.Conflict {
		return err
	}
	changed, err := g.mergeSides(ctx, sides)
	if g.merged.Conflict {
		g.merged.Present = slices.Contains(m.appliedIn(top), g.req.Commit)
	} else {
		g.merged.Present = len(changed) == 0
	}
	return err
}
