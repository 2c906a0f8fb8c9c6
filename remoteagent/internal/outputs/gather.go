package outputs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sys/unix"
)

// Patterns name files below a job's working folder. One that matches a folder covers all that is in it.
type Patterns []string

// Match reports whether any of the patterns covers a relative path.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		return doublestar.MatchUnvalidated(path.Clean(pattern)+"/**", name) || doublestar.MatchUnvalidated(path.Clean(pattern), name)
	})
}

// reach says whether a pattern may match below dir, and whether one spells out dir's name.
func (p Patterns) reach(dir string) (may, named bool) {
	for _, pattern := range p {
		base, _ := doublestar.SplitPattern(path.Clean(pattern) + "/**")
		named = named || strings.HasPrefix(base+"/", dir+"/")
		may = may || named || base == "." || strings.HasPrefix(dir, base+"/")
	}
	return may, named
}

// Work is a job's working folder, Dir, which lies in its worktree, Top.
type Work struct{ Top, Dir string }

// open fails if the job has made its working folder a link that leads out of its worktree.
func (w Work) open() (*os.Root, error) {
	below, err := filepath.Rel(w.Top, w.Dir)
	if err != nil {
		return nil, err
	}
	top, err := os.OpenRoot(w.Top)
	if err != nil {
		return nil, err
	}
	defer top.Close()
	return top.OpenRoot(below)
}

// Gather moves the files of the working folder that the patterns match into the folder, at the same
// relative paths, and returns the patterns that matched none. It follows no link. foreign reports whether
// a path is the project's own setup, such as its dependencies, which only a pattern that names it reaches.
func (f Folder) Gather(from Work, patterns Patterns, foreign func(name string) bool) (unmatched Patterns, _ error) {
	if err := f.Make(); err != nil {
		return nil, err
	}
	openUp(f.Dir)
	out, err := f.open()
	if err != nil {
		return nil, err
	}
	defer out.Close()
	work, err := from.open()
	if err != nil {
		return patterns, unlessGone(err)
	}
	defer work.Close()
	dir := from.Dir
	unmatched = slices.Clone(patterns)
	err = filepath.WalkDir(dir, func(full string, entry fs.DirEntry, err error) error {
		if err != nil || full == dir {
			return unlessGone(err)
		}
		name := full[len(dir)+1:]
		may, named := patterns.reach(name)
		isLink := entry.Type() == fs.ModeSymlink
		passOver := !may || strings.EqualFold(entry.Name(), ".git") || foreign(name) && (!named || isLink)
		switch {
		case passOver && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			allow(full, entry)
		case !passOver && (isLink || entry.Type().IsRegular()) && patterns.Match(name):
			allow(full, entry)
			unmatched = slices.DeleteFunc(unmatched, func(pattern string) bool { return Patterns{pattern}.Match(name) })
			return Folder{dir}.move(name, work, out, patterns)
		}
		return nil
	})
	return unmatched, err
}

func unlessGone(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// move takes a file or link out of f, which work has open, and puts it at the same path in out.
// Another job may be changing the folders on the way, so only what lies in work is touched.
func (f Folder) move(name string, work, out *os.Root, patterns Patterns) error {
	e, _, err := f.look(name)
	if err == nil {
		e.Info, err = work.Lstat(name)
	}
	if err != nil {
		return unlessGone(err)
	}
	if err := out.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	if e.Link == "" && rename(name, work, out) == nil {
		return nil
	}
	// A link to what stays behind has to be absolute.
	if to := path.Join(path.Dir(name), e.Link); e.Link != "" && !path.IsAbs(e.Link) && !patterns.Match(to) {
		e.Link = filepath.Join(f.Dir, to)
	}
	if err := f.copyInto(context.Background(), e, out); err != nil {
		return err
	}
	return work.Remove(name)
}

// rename moves a file from one root to the same path in another.
func rename(name string, from, to *os.Root) error {
	source, err := from.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.Open(path.Dir(name))
	if err != nil {
		return err
	}
	defer target.Close()
	return unix.Renameat(int(source.Fd()), path.Base(name), int(target.Fd()), path.Base(name))
}

// copyInto copies a file or link to the same path in root, in place of any that is there.
func (f Folder) copyInto(ctx context.Context, e Entry, root *os.Root) error {
	if err := cmp.Or(root.MkdirAll(path.Dir(e.Path), 0o777), unlessGone(root.Remove(e.Path))); err != nil {
		return err
	}
	if e.Link != "" {
		return root.Symlink(e.Link, e.Path)
	}
	return f.copyFile(ctx, e, root.OpenFile, e.Path)
}

// Inherit gives a job a copy of the outputs of the one that it goes on from. Those that
// the patterns match go back into the working folder, where they were made. The earlier ones stay as they are.
func (f Folder) Inherit(ctx context.Context, earlier Folder, into Work, patterns Patterns) error {
	if err := f.Make(); err != nil {
		return err
	}
	out, err := f.open()
	if err != nil {
		return err
	}
	defer out.Close()
	work, err := into.open()
	if err != nil {
		return err
	}
	defer work.Close()
	_, err = earlier.Walk(func(e Entry) error {
		switch {
		case e.Info.IsDir() || e.Skip != "" && !path.IsAbs(e.Link):
			return nil
		case patterns.Match(e.Path):
			return earlier.copyInto(ctx, e, work)
		}
		return earlier.copyInto(ctx, e, out)
	})
	return err
}
