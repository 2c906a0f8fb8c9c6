package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// fillSubmodules checks out repo's submodules from their counterparts under
// source, with no network. One that source lacks stays empty.
func (m *Manager) fillSubmodules(ctx context.Context, repo git.Repo, source string, notice func(string)) error {
	submodules, err := repo.Submodules(ctx)
	if err != nil {
		return err
	}
	for _, sub := range submodules {
		from := filepath.Join(source, sub.Path)
		if source == "" || !exists(filepath.Join(from, ".git")) {
			notice(emptySubmodule(repo, sub.Path))
			continue
		}
		filled, err := m.borrowSubmodule(ctx, from, filepath.Join(repo.Top, sub.Path), sub.ID, notice)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			notice("the submodule " + shownName(sub.Path) + " is empty: " + err.Error())
			continue
		}
		fillLFS(ctx, filled, notice)
		if err := m.fillSubmodules(ctx, filled, from, notice); err != nil {
			return err
		}
	}
	return nil
}

func emptySubmodule(repo git.Repo, path string) string {
	declared, _ := os.ReadFile(filepath.Join(repo.Top, ".gitmodules")) // without it there is no submodule
	if !strings.Contains(string(declared), path) {
		return shownName(path) + " is empty: it is a repository of its own, and the computer's root has no clone of it there"
	}
	return "the submodule " + shownName(path) + " is empty: run `git submodule update --init --recursive` in the computer's root"
}

func (m *Manager) borrowSubmodule(ctx context.Context, from, to, commit string, notice func(string)) (git.Repo, error) {
	source, err := git.Find(ctx, m.env(), from)
	if err != nil {
		return git.Repo{}, err
	}
	if err := source.Run(ctx, "cat-file", "-e", commit+"^{commit}"); err != nil {
		return git.Repo{}, fmt.Errorf("%s lacks its commit %.12s", shownName(from), commit)
	}
	if edits, _ := source.Text(ctx, "status", "--porcelain"); edits != "" {
		notice("uncommitted work in the submodule " + shownName(from) + " is left out: commit it there to include it")
	}
	repo, err := m.initRepo(ctx, to, commit, filepath.Join(source.CommonDir, "objects"), source.Shallow())
	if err != nil {
		return repo, err
	}
	if err := lendFilters(ctx, source, repo); err != nil {
		return repo, err
	}
	if err := repo.Run(ctx, "update-ref", "--no-deref", "HEAD", commit); err != nil {
		return repo, err
	}
	return repo, repo.Run(ctx, "read-tree", "--reset", "-u", commit)
}

// nestedWork lists the repositories inside repo that hold work of their own.
// A commit of repo cannot carry it. changed is what is new in the index.
func nestedWork(ctx context.Context, repo git.Repo, changed []git.Entry) []string {
	var paths []string
	for _, entry := range changed {
		if entry.Mode == git.ModeSubmodule {
			paths = append(paths, entry.Path)
		}
	}
	if exists(filepath.Join(repo.Top, ".gitmodules")) {
		paths = append(paths, editedSubmodules(ctx, repo)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func editedSubmodules(ctx context.Context, repo git.Repo) []string {
	// This only feeds a warning, and staging has reported any real fault.
	lines, _ := repo.List(ctx, "status", "--porcelain=v2", "-z", "--untracked-files=normal", "--ignore-submodules=none")
	var paths []string
	for _, line := range lines {
		// The third field is S, then flags for a new commit, edits and new files.
		if f := strings.SplitN(line, " ", 9); len(f) == 9 && f[0] == "1" && f[2][0] == 'S' && f[2][2:] != ".." {
			paths = append(paths, f[8])
		}
	}
	return paths
}
