package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const (
	// maxInherited bounds the ignored files that are copied from an earlier worktree.
	maxInherited = 8 << 30
	// maxScript is the size of the largest file in a virtual environment whose paths are moved.
	maxScript = 1 << 20
)

// inherit copies into t the ignored files of the worktree that it goes on from,
// which is nil if that has gone. The job can do without them, so it only tells of a fault.
func (o *opening) inherit(ctx context.Context, t, from *tree) {
	if from == nil || !exists(from.Top) {
		o.tell("Files that git ignores, such as installed packages and build output, have not come along.")
		return
	}
	t.Sources = append(t.Sources, from.Top)
	left, err := o.copyIgnored(ctx, t, from)
	switch {
	case err != nil:
		o.notice(fmt.Sprintf("the ignored files of %s could not all be copied: %v", from.Top, err))
		o.tell("Some files that git ignores, such as installed packages and build output, may not have come along.")
	case len(left) > 0:
		o.notice(fmt.Sprintf("these ignored files are too large to copy, or tied to their place, and stay in %s: %s", from.Top, someFiles(left)))
		o.tell("These ignored files have not come along: " + someFiles(left) + ".")
	case from.Setup == "":
		// All that setup made is here, and a second run might trip over it.
		t.Setup, t.Ready = "", from.Ready
		t.Foreign = sorted(slices.Concat(t.Foreign, from.Foreign))
	}
}

// copyIgnored returns the files and folders that it has left behind.
func (o *opening) copyIgnored(ctx context.Context, t, from *tree) (left []string, _ error) {
	ignored, err := o.repo(from).Ignored(ctx)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(t.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// The copies are the job's own files, so they are noted on a record that is thrown away.
	f := furnishing{tree: &tree{Layout: t.Layout, Sources: t.Sources, Linked: t.Linked}, root: root}
	room := int64(maxInherited)
	for _, name := range ignored {
		source := filepath.Join(from.Top, name)
		if ctx.Err() != nil {
			return left, context.Cause(ctx)
		}
		if exists(filepath.Join(t.Top, name)) {
			continue // the project's settings have brought it
		}
		weight := size(source)
		// CMake would go on building the sources that it first saw.
		if weight > room || exists(filepath.Join(source, "CMakeCache.txt")) {
			left = append(left, name)
			continue
		}
		room -= weight
		bring := f.copy
		if _, err := os.Readlink(source); err == nil {
			bring = f.relink
		}
		err = errors.Join(err, f.merge(source, name, bring), movePaths(root, name, from.Top, t.Top))
	}
	return left, err
}

// movePaths has a copied Python environment, if dir is one, name its new place.
// Otherwise its commands would run the old one, and import the old worktree's code.
func movePaths(root *os.Root, dir, from, to string) error {
	home, err := fs.Sub(root.FS(), dir)
	if err != nil || !exists(filepath.Join(to, dir, "pyvenv.cfg")) {
		return nil
	}
	for _, pattern := range []string{"bin/*", "lib/python*/site-packages/*.pth", "lib/python*/site-packages/__editable__*.py"} {
		names, _ := fs.Glob(home, pattern) // the patterns are valid
		for _, name := range names {
			name = path.Join(dir, name)
			info, err := root.Lstat(name)
			if err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
				continue
			}
			text, err := root.ReadFile(name)
			if err == nil && bytes.Contains(text, []byte(from)) && bytes.IndexByte(text, 0) < 0 {
				err = root.WriteFile(name, bytes.ReplaceAll(text, []byte(from), []byte(to)), info.Mode().Perm())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
