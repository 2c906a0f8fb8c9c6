package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// maxWalked bounds the entries of a folder outside the project that one call goes through.
const maxWalked = 200_000

// find locates a path as the job's commands would see it: in the project, in the
// job's temp folders, or elsewhere if it may read there. The caller closes the spot.
func (s *Set) find(path string) (spot, error) {
	full := s.absolute(path)
	real := realPath(full)
	if s.space.holds(real) {
		return s.space.open(path, real)
	}
	temp := space{areas: []string{realPath(s.task.TempDir())}}
	outputs := outputsSpace(s.task.Place().Outputs)
	if outputs.holds(real) {
		return openOutput(outputs, path, real)
	}
	for shared, standIn := range s.task.StandIns() {
		temp.areas = append(temp.areas, standIn)
		real = inStandIn(real, shared, standIn)
	}
	// A closed path stays closed even if it is a link to an open one.
	namedOutside := !s.space.holds(full) && !temp.holds(full) && !outputs.holds(full)
	switch {
	case s.space.holds(real): // by a link that a command made
		return s.space.open(path, real)
	case temp.holds(real):
		at, err := temp.open(path, real)
		at.zone = inTemp
		return at, err
	case !s.readsFreely():
		return spot{}, s.space.outside(path)
	case s.closed().covers(real), namedOutside && s.closed().covers(full):
		return spot{}, fmt.Errorf("%s is closed to this tool, since it may hold keys or packetflow's own state", path)
	}
	dir, name := real, "."
	if !isFolder(real) {
		dir, name = filepath.Split(real)
	}
	root, err := os.OpenRoot(dir)
	return spot{root: root, name: name, real: real, zone: elsewhere}, explain(path, err)
}

// absolute also expands the starts of a path that a model takes from its shell.
func (s *Set) absolute(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	switch folder := outputsFolder(s.task.Place().Outputs, first); {
	case folder != "":
		return filepath.Join(folder, rest)
	case first == "~":
		return filepath.Join(homeOf(s.task), rest)
	case first == "$TMPDIR" || first == "${TMPDIR}":
		return filepath.Join(s.task.TempDir(), rest)
	case filepath.IsAbs(path):
		return filepath.Clean(path)
	}
	return filepath.Join(s.space.dir, path)
}

// inStandIn moves a real path in a shared temp folder to where the job's commands
// find it. They see the shared folder's own entries as they are.
func inStandIn(real, shared, standIn string) string {
	rest, inside := strings.CutPrefix(real, shared+"/")
	if !inside {
		return real
	}
	entry, _, _ := strings.Cut(rest, "/")
	_, missing := os.Lstat(filepath.Join(shared, entry))
	own, err := os.Lstat(filepath.Join(standIn, entry))
	// A file that the job made keeps its name, if the shared folder gets the same later.
	if missing != nil || err == nil && own.Mode().IsRegular() && own.Size() > 0 {
		return realPath(filepath.Join(standIn, rest))
	}
	return real
}

// readsFreely reports whether the model could read any file with the shell tool,
// and nobody would be asked. The file tools then need not keep it from one.
func (s *Set) readsFreely() bool {
	spec := s.task.Spec()
	allowed := spec.Permissions
	switch {
	case Refusal(s.task, jobs.ToolShell) != nil, allowed.Shell != jobs.Allow:
		return false
	case !s.task.Confined() && allowed.Unconfined != jobs.Allow:
		return false
	}
	return !spec.Workspace.Mode.Writes() || allowed.Write == jobs.Allow || s.careful()
}

// filesAt lists, in order, the files below a folder. In the project git says which
// to leave out. A dependency's ignore rules would hide the very files that were installed.
func (s *Set) filesAt(ctx context.Context, at spot) ([]string, error) {
	if at.zone == inProject || at.zone == beside {
		return s.files(ctx, at.real)
	}
	var names []string
	walked := 0
	err := fs.WalkDir(os.DirFS(at.real), ".", func(name string, entry fs.DirEntry, err error) error {
		walked++
		switch {
		case walked > maxWalked:
			return errors.New("it holds too many files; name a folder further down")
		case err != nil, name == ".": // what may not be read is passed over
		case at.zone == elsewhere && s.closed().has(filepath.Join(at.real, name), entry.IsDir()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular(): // a link may lead to what is closed
			names = append(names, name)
		}
		return ctx.Err()
	})
	slices.Sort(names)
	return names, explain(at.real, err)
}

// leftOut says which files of a folder are not searched or listed.
func (p spot) leftOut() string {
	if p.zone == inProject || p.zone == beside {
		return ignoredNote
	}
	return "Links, and files that may hold keys, are left out."
}
