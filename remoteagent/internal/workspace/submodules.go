package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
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

// nestedWork lists the repositories inside t that hold work of their own. A commit
// of t cannot carry it. repo has t's files staged, and changed is what is new in its index.
func nestedWork(ctx context.Context, t *tree, repo git.Repo, changed []git.Entry) []string {
	var paths []string
	for _, entry := range changed {
		if entry.Mode == git.ModeSubmodule {
			paths = append(paths, entry.Path)
		}
	}
	if exists(filepath.Join(repo.Top, ".gitmodules")) {
		paths = append(paths, editedSubmodules(ctx, repo, t.source())...)
	}
	return sorted(paths)
}

// source is the checkout that t was filled from, if any.
func (t *tree) source() string {
	if len(t.Sources) == 0 {
		return ""
	}
	return t.Sources[0]
}

// editedSubmodules lists the repositories inside repo whose files are not those of
// the commit that its index names. One that git cannot read counts as edited.
func editedSubmodules(ctx context.Context, repo git.Repo, source string) (paths []string) {
	submodules, _ := repo.Submodules(ctx) // staging has reported any fault
	for _, sub := range submodules {
		if !repo.HasRepository(sub.Path) {
			continue
		}
		clone := filepath.Join(source, sub.Path)
		view, err := viewSubmodule(ctx, repo, sub.Path, clone)
		if err != nil || differs(ctx, view, sub.ID) || len(editedSubmodules(ctx, view, clone)) > 0 {
			paths = append(paths, sub.Path)
		}
	}
	return paths
}

// viewSubmodule opens the files, index and objects of the repository at path. A job can write that
// repository's settings, so they are taken from the user's clone of it, or else from repo.
func viewSubmodule(ctx context.Context, repo git.Repo, path, clone string) (git.Repo, error) {
	env := repo.Environ()
	trusted := repo.Layout
	if filepath.IsAbs(clone) {
		if found, err := git.Find(ctx, env, clone); err == nil {
			trusted = found.Layout
		}
	}
	trusted.Top = filepath.Join(repo.Top, path)
	own, err := git.Find(ctx, env, trusted.Top)
	view := git.At(env, trusted)
	view.Git = view.Env("GIT_INDEX_FILE="+filepath.Join(own.GitDir, "index"), "GIT_ALLOW_PROTOCOL=none",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES="+git.Quote(filepath.Join(own.CommonDir, "objects")))
	return view, err
}

// differs is git status by two commands which, unlike that, enter no repository further down.
func differs(ctx context.Context, repo git.Repo, commit string) bool {
	files, err := repo.Text(ctx, "ls-files", "--modified", "--others", "--exclude-standard")
	return files != "" || err != nil || repo.Run(ctx, "diff-index", "--cached", "--quiet", commit, "--") != nil
}
