package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// What a job installs for its project is ignored by git, and so in no commit. A
// check of that commit needs it all the same, and gets a copy. Other ignored
// files stay behind: a stale or hand-made build product must not pass a check.

// A folder of dependencies is known by its name, or by a file that marks it.
var (
	dependencyFolders = []string{
		".venv", "venv", "node_modules", "__pypackages__", "vendor", ".bundle", ".yarn", "deps", "Pods", ".tox", ".nox", ".pixi",
	}
	dependencyMarks = []string{"pyvenv.cfg", "conda-meta"}
)

// maxRelocated is the largest file that may name the worktree it was installed in.
const maxRelocated = 1 << 20

// dependencyFolder is the folder of dependencies that a path below top is, or lies in. It is empty for none.
func dependencyFolder(top, name string) string {
	folder := ""
	for part := range strings.SplitSeq(name, "/") {
		folder = path.Join(folder, part)
		marked := slices.ContainsFunc(dependencyMarks, func(mark string) bool { return exists(filepath.Join(top, folder, mark)) })
		if marked || slices.Contains(dependencyFolders, part) {
			return folder
		}
	}
	return ""
}

// lessDependencies drops the files in folders of dependencies, since a check gets a copy of those.
func (l leftOut) lessDependencies(top string) leftOut {
	rest := maps.Clone(l)
	known := map[string]bool{}
	maps.DeleteFunc(rest, func(name string, _ int64) bool {
		dir := path.Dir(name)
		installed, seen := known[dir]
		if !seen {
			installed = dir != "." && dependencyFolder(top, dir) != ""
			known[dir] = installed
		}
		return installed
	})
	return rest
}

// supply gives the new tree t what was installed in the worktrees that the job names.
// That comes after the project's setup, which those jobs had built on.
func (o *opening) supply(ctx context.Context, t *tree) error {
	suppliers := o.suppliers()
	if len(suppliers) == 0 {
		return nil
	}
	for _, from := range suppliers {
		o.lease.releases = append(o.lease.releases, o.use(from.Run))
	}
	news := "the check has a copy of what the job installed, which is no part of its change: "
	if o.spec.Workspace.Start != nil {
		news = "it has a copy of what earlier jobs installed, which is no part of their change: "
	}
	bring := func(ctx context.Context) error {
		var folders []string
		brought := map[string]bool{}
		for _, from := range suppliers {
			more, err := o.bringInstalled(ctx, from, t, brought)
			if err != nil {
				return err
			}
			folders = append(folders, more...)
		}
		if len(folders) > 0 {
			o.notice(news + someFiles(sorted(folders)))
		}
		return nil
	}
	if setupDone := o.lease.setupDone; setupDone != nil {
		o.lease.setupDone = func(ctx context.Context) error { return errors.Join(setupDone(ctx), bring(ctx)) }
		return nil
	}
	err := bring(ctx)
	if err != nil {
		_ = o.removeTree(context.WithoutCancel(ctx), t) // prune removes what is left
	}
	return err
}

// bringInstalled copies the dependencies that a job has installed or changed in
// from, in place of those that to has. It returns their folders.
func (m *Manager) bringInstalled(ctx context.Context, from, to *tree, brought map[string]bool) (folders []string, _ error) {
	err := m.relocate(ctx, from, to, brought, func(name string) bool {
		folder := dependencyFolder(from.Top, name)
		if folder == "" || slices.Contains(from.Foreign, name) && !touched(from, name) {
			return false
		}
		folders = append(folders, folder)
		return true
	})
	return sorted(folders), err
}

// relocate copies the wanted ones of from's ignored files and folders into to. One that fails costs none of the others.
// It adds them to brought. One that is there already has come from another job, and only gets the files that it lacks.
func (m *Manager) relocate(ctx context.Context, from, to *tree, brought map[string]bool, wanted func(name string) bool) error {
	ignored, err := m.repo(from).Ignored(ctx)
	if err != nil {
		return err
	}
	source, err := os.OpenRoot(from.Top)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenRoot(to.Top)
	if err != nil {
		return err
	}
	defer target.Close()
	var first error
	for _, name := range ignored {
		if !wanted(name) {
			continue
		}
		move := relocation{from: source, to: target, fills: brought[name]}
		brought[name] = true
		if err := move.copy(ctx, name); err != nil && first == nil {
			first = fmt.Errorf("cannot copy %s from %s: %w", shownName(name), from.Top, err)
		}
	}
	return first
}

// touched reports whether a job has changed what was linked, copied or set up at name.
func touched(t *tree, name string) (found bool) {
	s := stock{tree: t}
	_ = filepath.WalkDir(filepath.Join(t.Top, name), func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (entry.Name() == "__pycache__" || slices.Contains(toolCaches, entry.Name())):
			return fs.SkipDir
		case !entry.IsDir() && s.changedSinceSetup(strings.TrimPrefix(file, t.Top+"/")):
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// relocation copies installed files between two trees. The roots keep it
// inside them, whatever links a job has left.
type relocation struct {
	from, to *os.Root
	// fills keeps what is there already.
	fills bool
}

func (r relocation) copy(ctx context.Context, name string) error {
	if !r.fills {
		if err := errors.Join(r.to.RemoveAll(name), r.to.MkdirAll(path.Dir(name), 0o777)); err != nil {
			return err
		}
	}
	top := r.from.Name()
	return filepath.WalkDir(filepath.Join(top, name), func(file string, entry fs.DirEntry, err error) error {
		inner := strings.TrimPrefix(file, top+"/")
		var there fs.FileInfo
		if r.fills {
			there, _ = r.to.Lstat(inner)
		}
		switch {
		case err != nil || ctx.Err() != nil:
			return errors.Join(err, context.Cause(ctx))
		case there != nil && entry.IsDir() && !there.IsDir():
			return fs.SkipDir
		case there != nil:
			return nil
		case entry.IsDir():
			return r.to.Mkdir(inner, 0o777)
		case entry.Type()&fs.ModeSymlink != 0:
			target, err := r.from.Readlink(inner)
			if err != nil {
				return err
			}
			return r.to.Symlink(string(r.moved([]byte(target))), inner)
		case entry.Type().IsRegular():
			return r.copyFile(inner)
		}
		return nil // a socket or a pipe has no content
	})
}

// moved makes text name the new tree in place of the old.
func (r relocation) moved(text []byte) []byte {
	return bytes.ReplaceAll(text, []byte(r.from.Name()), []byte(r.to.Name()))
}

// copyFile keeps the file's time, by which compiled forms of it stay valid.
func (r relocation) copyFile(name string) error {
	in, err := r.from.Open(name)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	var content io.Reader = in
	if info.Size() <= maxRelocated && namesItsPlace(name) {
		text, err := io.ReadAll(in)
		if err != nil {
			return err
		}
		if !bytes.Contains(text, []byte{0}) {
			text = r.moved(text)
		}
		content = bytes.NewReader(text)
	}
	out, err := r.to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close(), r.to.Chtimes(name, info.ModTime(), info.ModTime()))
}

// namesItsPlace reports whether installers write absolute paths in such a file:
// a command's first line, an activation script, or an editable install.
func namesItsPlace(name string) bool {
	folder, file := path.Base(path.Dir(name)), path.Base(name)
	return folder == "bin" || folder == ".bin" || file == "pyvenv.cfg" || strings.HasPrefix(file, "__editable__") ||
		slices.Contains([]string{".pth", ".egg-link"}, path.Ext(file))
}
