package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// space is some folders, such as those of a job's project. Its paths hold no links.
type space struct {
	dir   string
	areas []string // only the first may be written
}

func newSpace(place task.Place) space {
	s := space{dir: realPath(place.Dir)}
	for _, area := range slices.Concat(place.Roots, place.Linked) {
		s.areas = append(s.areas, realPath(area))
	}
	return s
}

// zone is the kind of place that a spot lies in.
type zone int

const (
	inProject zone = iota // the job's own copy of the project
	beside                // another job's worktree, or what the project links to
	inTemp                // the job's temp folders
	inOutputs             // the job's own outputs
	inInputs              // the outputs of earlier jobs
	elsewhere
)

// spot is a path that a tool may reach. Links are resolved first, so that absolute
// ones work, and root then keeps a link made since from leading outside.
type spot struct {
	root *os.Root
	name string // within root
	real string
	zone zone
}

func (p spot) close() { p.root.Close() }

// within returns path relative to dir, if it is dir or lies below it.
func within(dir, path string) (string, bool) {
	name, err := filepath.Rel(dir, path)
	return name, err == nil && filepath.IsLocal(name)
}

func (s space) holds(real string) bool {
	return slices.ContainsFunc(s.areas, func(area string) bool {
		_, inside := within(area, real)
		return inside
	})
}

// open locates a real path, which need not exist. path is the model's name for
// it. The caller closes the spot.
func (s space) open(path, real string) (spot, error) {
	for i, area := range s.areas {
		name, inside := within(area, real)
		if !inside {
			continue
		}
		if info, err := os.Stat(area); err == nil && !info.IsDir() { // one linked file
			area, name = filepath.Dir(area), filepath.Join(filepath.Base(area), name)
		}
		root, err := os.OpenRoot(area)
		at := spot{root: root, name: name, real: real}
		if i > 0 {
			at.zone = beside
		}
		return at, explain(path, err)
	}
	return spot{}, s.outside(path)
}

func (s space) outside(path string) error {
	return fmt.Errorf("%s is outside this job's folders; it works in %s", path, s.dir)
}

func belongsToGit(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}

// show gives the shortest name by which a tool reaches a real path.
func (s space) show(real string) string {
	if name, ok := strings.CutPrefix(real, s.dir+"/"); ok {
		return name
	}
	return real
}

// realPath resolves the links in an absolute path whose end may not exist.
func realPath(path string) string {
	rest := ""
	for hops := 0; hops < 40; {
		if real, err := filepath.EvalSymlinks(path); err == nil {
			return filepath.Join(real, rest)
		}
		parent := filepath.Dir(path)
		if parent == path {
			break
		}
		target, err := os.Readlink(path)
		if err != nil {
			path, rest = parent, filepath.Join(filepath.Base(path), rest)
			continue
		}
		hops++
		path = target
		if !filepath.IsAbs(target) {
			real, _ := filepath.EvalSymlinks(parent) // it exists, since it holds a link
			path = filepath.Join(real, target)
		}
	}
	return filepath.Join(path, rest)
}

// openRegular opens a file for reading. It looks before it opens, because
// opening a device has effects, and does not block, in case a FIFO came since.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	info, err := root.Stat(name)
	switch {
	case err != nil:
		return nil, nil, err
	case info.IsDir():
		return nil, nil, errors.New("it is a folder; use list_dir")
	case !info.Mode().IsRegular():
		return nil, nil, errors.New("it is a pipe, socket or device, not a regular file")
	}
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	return file, info, err
}

// explain words a file error with the path that the model gave.
func explain(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}
