package swap

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Stamp tells one state of a file from another. It is zero for a missing one.
type Stamp struct {
	Mode     fs.FileMode `json:"mode"`
	Size     int64       `json:"size"`
	Modified int64       `json:"modified"`
}

// Exists reports whether there is anything at the path.
func (s Stamp) Exists() bool { return s != Stamp{} }

func stampOf(info fs.FileInfo) Stamp {
	return Stamp{Mode: info.Mode(), Size: info.Size(), Modified: info.ModTime().UnixNano()}
}

func stampAt(path string) Stamp {
	info, err := os.Lstat(path)
	if err != nil {
		return Stamp{}
	}
	return stampOf(info)
}

// Look returns the stamp of a path below top. As for git, what lies behind a
// link is missing.
func Look(top, path string) (Stamp, error) {
	for _, dir := range parents(path) {
		info, err := os.Lstat(filepath.Join(top, dir))
		if err == nil && !info.IsDir() {
			return Stamp{}, nil
		}
	}
	info, err := os.Lstat(filepath.Join(top, path))
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return Stamp{}, nil
	case err != nil:
		return Stamp{}, failure(path, err)
	}
	return stampOf(info), nil
}

// parents lists the folders on the way to path, from the outermost.
func parents(path string) []string {
	var dirs []string
	for i := range len(path) {
		if path[i] == '/' {
			dirs = append(dirs, path[:i])
		}
	}
	return dirs
}

// filesBelow lists all that is no folder below dir, and any folder that cannot be read.
func filesBelow(top, dir string) []string {
	var files []string
	_ = filepath.WalkDir(filepath.Join(top, dir), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			rel, _ := filepath.Rel(top, path) // the walk stays below top
			files = append(files, rel)
		}
		return nil
	})
	return files
}

// InTheWay lists what stands where the changes need a folder or a file, and
// is not theirs to remove.
func (c Checkout) InTheWay(changes []Change) []string {
	removed := map[string]bool{}
	for _, change := range changes {
		removed[change.Path] = change.Source == ""
	}
	stays := func(path string) bool { return !removed[path] }
	var found []string
	for _, change := range changes {
		if change.Source == "" {
			continue
		}
		for _, dir := range parents(change.Path) {
			there, _ := Look(c.Top, dir) // Apply reports a folder that it cannot enter
			if there.Exists() && !there.Mode.IsDir() && stays(dir) {
				found = append(found, dir)
			}
		}
		there, _ := Look(c.Top, change.Path)
		if there.Mode.IsDir() && slices.ContainsFunc(filesBelow(c.Top, change.Path), stays) {
			found = append(found, change.Path)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

type action string

const (
	remove       action = "remove"
	removeFolder action = "remove folder"
	makeFolder   action = "make folder"
	put          action = "put"
)

// step is one rename or one new folder. Its paths are bytes, which JSON keeps whole.
type step struct {
	Action action `json:"action"`
	Path   []byte `json:"path"`
	// Near is the closest folder above Path that no step makes or removes.
	Near []byte `json:"near"`
	// Was is the file that the step takes away, and Is the one that it puts there.
	Was Stamp `json:"was,omitzero"`
	Is  Stamp `json:"is,omitzero"`

	source string
	perm   fs.FileMode
}

// plan orders the steps: removals first, since they may make way for the rest.
func (c Checkout) plan(changes []Change) []step {
	var removals, additions []step
	// moving are the folders that a step makes or removes.
	moving := map[string]bool{}
	for _, change := range changes {
		s := step{Action: put, Path: []byte(change.Path), Was: change.Was, source: change.Source, perm: change.Perm}
		if change.Source == "" {
			s.Action = remove
			removals = append(removals, s)
			continue
		}
		for _, dir := range parents(change.Path) {
			if !moving[dir] && !c.isFolder(dir) {
				moving[dir] = true
				additions = append(additions, step{Action: makeFolder, Path: []byte(dir)})
			}
		}
		if c.isFolder(change.Path) {
			moving[change.Path] = true
			additions = append(additions, step{Action: removeFolder, Path: s.Path})
		}
		additions = append(additions, s)
	}
	steps := slices.Concat(removals, additions)
	for i := range steps {
		for _, dir := range parents(string(steps[i].Path)) {
			if moving[dir] {
				break
			}
			steps[i].Near = []byte(dir)
		}
	}
	return steps
}

func (c Checkout) isFolder(path string) bool {
	there, _ := Look(c.Top, path) // if it cannot be seen, making it fails and says why
	return there.Mode.IsDir()
}

// staysInside reports whether a step that was read from a journal names only
// places in the checkout.
func (s step) staysInside() bool {
	path, near := string(s.Path), string(s.Near)
	return filepath.IsLocal(path) && (near == "" || filepath.IsLocal(near) && strings.HasPrefix(path, near+"/"))
}
