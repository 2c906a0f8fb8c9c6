package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// A cache is a bare repository with the objects of one project's syncs. It
// has no refs and is never collected. It reads the objects of the computer's
// own clone too, and adopts those that a sync builds on. If the clone loses
// some before that, the sync fails once and sends them again.

// recentSyncs is how many snapshots a cache offers to build on.
const recentSyncs = 3

func (m *Manager) cacheDir(project, root string) string {
	return filepath.Join(m.state, "objects", digest(project, root))
}

// openCache makes the cache if need be. like is any object id of the project.
func (m *Manager) openCache(ctx context.Context, project, root, like string) (string, error) {
	cache := m.cacheDir(project, root)
	unlock, err := m.lock(ctx, cache)
	if err != nil {
		return "", err
	}
	defer unlock()
	if exists(filepath.Join(cache, "objects", "pack")) {
		return cache, nil
	}
	return cache, m.gitInit(ctx, cache, like, "--bare")
}

func (m *Manager) cacheHolds(ctx context.Context, probe jobs.Probe) ([]string, error) {
	asked := slices.Concat(probe.Lines...)
	if len(asked) == 0 {
		return nil, nil
	}
	defer m.use(m.cacheDir(probe.Project, probe.Root))()
	cache, err := m.openCache(ctx, probe.Project, probe.Root, asked[0])
	if err != nil {
		return nil, err
	}
	if objects := m.lender(ctx, probe.Root, asked); objects != "" && objects != borrowed(cache) {
		if err := writeLines(alternatesPath(cache), objects); err != nil {
			return nil, err
		}
	}
	lines := probe.Lines
	for _, id := range recent(cache) {
		lines = append(slices.Clip(lines), []string{id})
	}
	return firstHeld(ctx, git.Store(m.env(), cache), lines)
}

// lender returns the object folder of root's clone, if that has any of the
// commits and all that they lead to.
func (m *Manager) lender(ctx context.Context, root string, commits []string) string {
	if root == "" {
		return ""
	}
	clone, err := git.Find(ctx, m.env(), m.absolute(root))
	if err != nil || clone.Partial() || len(clone.Shallow()) > 0 {
		return ""
	}
	if shared, _ := clone.Present(ctx, commits); len(shared) == 0 {
		return ""
	}
	return filepath.Join(clone.CommonDir, "objects")
}

// absolute resolves a root as the user may have typed it.
func (m *Manager) absolute(root string) string {
	if root == "" || filepath.IsAbs(root) {
		return root
	}
	return filepath.Join(envlist.Get(m.env(), "HOME"), strings.TrimPrefix(root+"/", "~/"))
}

// borrowed is the first object folder that a repository reads besides its own.
func borrowed(gitDir string) string {
	text, _ := os.ReadFile(alternatesPath(gitDir)) // most have none
	first, _, _ := strings.Cut(string(text), "\n")
	return first
}

func recentPath(cache string) string { return filepath.Join(cache, "recent.json") }

func recent(cache string) []string {
	if commits, _ := load[[]string](recentPath(cache)); commits != nil { // without it a sync only sends more
		return *commits
	}
	return nil
}

func remember(cache, commit string) error {
	commits := slices.DeleteFunc(recent(cache), func(id string) bool { return id == commit })
	commits = append([]string{commit}, commits...)
	return store(recentPath(cache), commits[:min(len(commits), recentSyncs)])
}
