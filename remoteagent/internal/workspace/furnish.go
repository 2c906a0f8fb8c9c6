package workspace

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/remoteagent/internal/workspace/git"
)

// furnishing brings a project's ignored files into one tree.
type furnishing struct {
	tree *tree
	// root confines every write to the tree, whatever links it holds.
	root *os.Root
	// tracked are the source's files that git looks after, by their path.
	tracked map[string]bool
}

// furnish links and copies what the settings name from the folder source.
func (m *Manager) furnish(ctx context.Context, t *tree, source string, s settings, notice func(string)) error {
	patterns := slices.Concat(s.Copy, s.Link)
	if len(patterns) == 0 {
		return nil
	}
	if source == "" {
		notice(settingsFile + " names " + some(patterns) + ", but ignored files do not travel: give the computer a root that has them")
		return nil
	}
	root, err := os.OpenRoot(t.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	f := furnishing{tree: t, root: root, tracked: map[string]bool{}}
	tracked, _ := git.New(m.env(), source).List(ctx, "ls-files", "-z") // a synced copy's source need not be a repository
	for _, file := range tracked {
		f.tracked[filepath.Join(source, file)] = true
	}
	for i, pattern := range patterns {
		bring := f.link
		if i < len(s.Copy) {
			bring = f.copy
		}
		paths := []string{pattern}
		if !exists(filepath.Join(source, pattern)) {
			paths, _ = fs.Glob(os.DirFS(source), pattern) // the pattern was checked
		}
		if len(paths) == 0 {
			notice(fmt.Sprintf("%s names %s, which is not in %s", settingsFile, pattern, source))
		}
		for _, path := range slices.DeleteFunc(paths, inGitDir) {
			if err := f.merge(filepath.Join(source, path), filepath.Join(t.Prefix, path), bring); err != nil {
				return fmt.Errorf("cannot bring in %s for %s: %w", path, settingsFile, err)
			}
		}
	}
	return nil
}

// merge brings from to the tree's path to. What the tree has stays, so a
// folder with a few tracked files gets the rest around them.
func (f *furnishing) merge(from, to string, bring func(from, to string) error) error {
	if f.tracked[from] {
		return nil
	}
	there, err := os.Lstat(filepath.Join(f.tree.Top, to))
	if errors.Is(err, fs.ErrNotExist) {
		if err := f.root.MkdirAll(filepath.Dir(to), 0o777); err != nil {
			return err
		}
		f.tree.Foreign = append(f.tree.Foreign, to)
		return bring(from, to)
	}
	if err != nil || !there.IsDir() {
		return err
	}
	if info, err := os.Stat(from); err != nil || !info.IsDir() {
		return nil // the tree's folder stays as it is
	}
	return eachEntry(from, to, func(from, to string) error {
		if inGitDir(to) {
			return nil
		}
		return f.merge(from, to, bring)
	})
}

func eachEntry(from, to string, do func(from, to string) error) error {
	entries, err := os.ReadDir(from)
	for _, entry := range entries {
		if err := do(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return err
}

func (f *furnishing) link(from, to string) error {
	target, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	f.tree.Linked = append(f.tree.Linked, target)
	if filepath.Base(to) == "node_modules" {
		return f.linkPackages(target, to)
	}
	return f.root.Symlink(target, to)
}

// toolCaches are the folders of node_modules that builds write to.
var toolCaches = []string{".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}

// linkPackages links a node_modules one package at a time. Its links to the
// project's own workspaces must lead to this tree's code, and not the root's.
func (f *furnishing) linkPackages(from, to string) error {
	if err := f.root.Mkdir(to, 0o777); err != nil {
		return err
	}
	return eachEntry(from, to, func(from, to string) error {
		info, err := os.Lstat(from)
		switch name := filepath.Base(to); {
		case err != nil || slices.Contains(toolCaches, name):
			return err
		case info.Mode()&fs.ModeSymlink != 0:
			return f.relink(from, to)
		case info.IsDir() && (name == ".bin" || strings.HasPrefix(name, "@")):
			return f.linkPackages(from, to)
		}
		return f.root.Symlink(from, to)
	})
}

// relink copies a link. One that leads to a place in the project leads to
// the same place in this tree, unless that is what the tree borrows.
func (f *furnishing) relink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	if !filepath.IsAbs(target) {
		if !filepath.IsLocal(filepath.Join(filepath.Dir(to), target)) {
			target = filepath.Join(filepath.Dir(from), target)
		}
	} else if moved, ok := f.tree.counterpart(target); ok {
		target = moved
	}
	return f.root.Symlink(target, to)
}

// copy follows from if that is a link, and keeps the links below it.
func (f *furnishing) copy(from, to string) error {
	info, err := os.Stat(from)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		if err := f.root.Mkdir(to, info.Mode().Perm()|0o700); err != nil {
			return err
		}
		return eachEntry(from, to, func(from, to string) error {
			if _, err := os.Readlink(from); err == nil {
				return f.relink(from, to)
			}
			return f.copy(from, to)
		})
	case !info.Mode().IsRegular():
		return nil // a socket or a pipe has no content
	}
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := f.root.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}
