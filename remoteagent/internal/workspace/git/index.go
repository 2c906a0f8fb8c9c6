package git

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/packetflow/packetflow/internal/envlist"
)

// Scratch returns the repository with a copy of its index in dir, so that
// staging leaves the real one alone.
func (r Repo) Scratch(dir string) (Repo, error) {
	index, scratch := filepath.Join(r.GitDir, "index"), filepath.Join(dir, "index")
	r.Git = r.Env("GIT_INDEX_FILE=" + scratch)
	info, err := os.Stat(index)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err != nil {
		return r, err
	}
	// The index's age tells git which files may have changed unseen.
	return r, copyDated(index, scratch, info.ModTime())
}

// copyDated copies a file, and gives the copy a modification time.
func copyDated(from, to string, date time.Time) error {
	data, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if err := os.WriteFile(to, data, 0o600); err != nil {
		return err
	}
	return os.Chtimes(to, date, date)
}

// stageAll puts every file that git does not ignore in the index, apart from
// the paths in without, and lists the index.
func (r Repo) stageAll(ctx context.Context, without []string, notice func(string)) ([]string, error) {
	index, err := r.Index(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.add(ctx, "--all", index, notice); err != nil {
		return nil, err
	}
	if index, err = r.Index(ctx); err != nil {
		return nil, err
	}
	return r.unstage(ctx, index, without)
}

// StageTracked stages the edits of tracked files. index is what Index lists
// now. A file that cannot be added is told to notice.
func (r Repo) StageTracked(ctx context.Context, index []Indexed, notice func(string)) error {
	return r.add(ctx, "--update", index, notice)
}

// add runs git add, and keeps it out of the repositories inside this one. It would run
// git status there, and with that any filter that a job has put in their settings.
func (r Repo) add(ctx context.Context, which string, index []Indexed, notice func(string)) error {
	if err := r.Unhide(ctx, index); err != nil {
		return err
	}
	args := []string{"add", which, "--ignore-errors"}
	if _, err := os.Stat(filepath.Join(r.GitDir, "info", "sparse-checkout")); err == nil && r.knowsSparse(ctx) {
		args = append(args, "--sparse")
	}
	var nested []string
	for _, entry := range index {
		if entry.Mode == ModeSubmodule && r.HasRepository(entry.Path) {
			nested = append(nested, entry.Path)
			args = append(args, ":(exclude,literal)"+entry.Path)
		}
	}
	err := r.Env("GIT_LITERAL_PATHSPECS=0").Config("advice.addEmbeddedRepo=false").Run(ctx, args...)
	if failed, ok := errors.AsType[*Error](err); ok && failed.Exit == 1 {
		notice("git left some files out: " + failed.Stderr)
	} else if err != nil {
		return err
	}
	return r.Update(ctx, nested, "--add") // this reads only their HEAD
}

// HasRepository reports whether a folder of the working tree has a .git, and no link leads to it.
func (l Layout) HasRepository(path string) bool {
	_, err := os.Lstat(filepath.Join(l.Top, path, ".git"))
	for ; err == nil && path != "."; path = filepath.Dir(path) {
		if target, _ := os.Readlink(filepath.Join(l.Top, path)); target != "" {
			return false
		}
	}
	return err == nil
}

// Unhide clears the flags that keep git from looking at a file.
func (r Repo) Unhide(ctx context.Context, index []Indexed) error {
	return r.Put(ctx, r.hidden(ctx, index))
}

// hidden lists the entries whose flags have to go. A file that a sparse
// checkout leaves out keeps its own, or it would count as removed.
func (r Repo) hidden(ctx context.Context, index []Indexed) []Entry {
	sparse := sync.OnceValue(func() bool {
		value, _ := r.Text(ctx, "config", "--bool", "core.sparseCheckout") // it fails if that is not set
		return value == "true"
	})
	var hidden []Entry
	for _, entry := range index {
		if !entry.AssumeUnchanged && !entry.SkipWorktree {
			continue
		}
		_, err := os.Lstat(filepath.Join(r.Top, entry.Path))
		leftOut := err != nil && entry.SkipWorktree && sparse()
		if !leftOut {
			hidden = append(hidden, entry.Entry)
		}
	}
	return hidden
}

// WriteTree returns the index as a tree. It gives git a copy that is dated
// ahead, or git would read every file that is as new as the index once more.
func (r Repo) WriteTree(ctx context.Context) (string, error) {
	index := cmp.Or(envlist.Get(r.env, "GIT_INDEX_FILE"), filepath.Join(r.GitDir, "index"))
	spare := index + "-" + rand.Text()
	defer os.Remove(spare)
	if err := copyDated(index, spare, time.Now().Add(time.Hour)); err == nil { // without the copy git is only slower
		r.Git = r.Env("GIT_INDEX_FILE=" + spare)
	}
	return r.Text(ctx, "write-tree")
}

// Staged is a working tree as StageSince found it.
type Staged struct {
	Tree string
	// Paths are all that Tree holds, and Changed is how it differs from the commit.
	Paths   []string
	Changed []Entry
}

// StageSince stages all of a working tree that was checked out from commit,
// apart from the paths in without. A file that cannot be added is told to
// notice, and costs none of the others.
func (r Repo) StageSince(ctx context.Context, commit string, without []string, notice func(string)) (s Staged, err error) {
	if s.Paths, err = r.stageAll(ctx, without, notice); err != nil {
		return s, err
	}
	if s.Tree, err = r.WriteTree(ctx); err != nil {
		return s, err
	}
	if s.Changed, err = r.Compare(ctx, commit, s.Tree); err != nil {
		return s, err
	}
	if restored, err := r.restoreUntouched(ctx, s.Changed); err != nil || !restored {
		return s, err
	}
	if s.Tree, err = r.Text(ctx, "write-tree"); err != nil {
		return s, err
	}
	s.Changed, err = r.Compare(ctx, commit, s.Tree)
	return s, err
}

// restoreUntouched unstages files whose bytes are still the commit's. Git
// stages such a file anew if it was committed before .gitattributes asked
// for other line endings, or for LFS.
func (r Repo) restoreUntouched(ctx context.Context, changed []Entry) (bool, error) {
	var edited, untouched []Entry
	var paths []string
	for _, entry := range changed {
		if entry.Mode == entry.oldMode && entry.IsFile() {
			edited = append(edited, entry)
			paths = append(paths, entry.Path)
		}
	}
	ids, err := r.HashFiles(ctx, paths, false)
	if err != nil {
		return false, ctx.Err() // a file has gone since, so what is staged stands
	}
	for i, id := range ids {
		if id == edited[i].oldID {
			untouched = append(untouched, edited[i].Before())
		}
	}
	return len(untouched) > 0, r.Put(ctx, untouched)
}

// knowsSparse tells git 2.34 and later, which must be asked to add files
// outside a sparse checkout, from older ones, which refuse the option.
func (r Repo) knowsSparse(ctx context.Context) bool {
	return r.Run(ctx, "add", "--sparse", "--dry-run") == nil
}

// unstage takes paths, and all below them, out of the index, and lists the rest of it.
func (r Repo) unstage(ctx context.Context, index []Indexed, paths []string) (rest []string, err error) {
	unwanted := make(map[string]bool, len(paths))
	for _, path := range paths {
		unwanted[path] = true
	}
	var remove []string
	for _, entry := range index {
		path := entry.Path
		for path != "." && !unwanted[path] {
			path = filepath.Dir(path)
		}
		if path == "." {
			rest = append(rest, entry.Path)
		} else {
			remove = append(remove, entry.Path)
		}
	}
	return rest, r.Update(ctx, remove, "--force-remove")
}

// Submodules lists the index's entries that name another repository's commit.
func (r Repo) Submodules(ctx context.Context) ([]Entry, error) {
	staged, err := r.List(ctx, "ls-files", "-z", "--stage")
	var entries []Entry
	for _, line := range staged {
		if rest, ok := strings.CutPrefix(line, ModeSubmodule+" "); ok {
			id, _, _ := strings.Cut(rest, " ")
			_, path, _ := strings.Cut(rest, "\t")
			entries = append(entries, Entry{Path: path, Mode: ModeSubmodule, ID: id})
		}
	}
	return entries, err
}

// Ignored lists the files and whole folders that git ignores.
func (r Repo) Ignored(ctx context.Context) ([]string, error) {
	lines, err := r.List(ctx, "status", "--porcelain", "-z", "--ignored=matching", "--untracked-files=all", "--ignore-submodules")
	var paths []string
	for _, line := range lines {
		if path, ok := strings.CutPrefix(line, "!! "); ok {
			paths = append(paths, strings.TrimSuffix(path, "/"))
		}
	}
	return paths, err
}
