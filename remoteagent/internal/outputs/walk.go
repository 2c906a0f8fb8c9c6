package outputs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Entry is a file, folder or link among a job's outputs.
type Entry struct {
	// Path is relative. It has the bytes that the job gave it, which may not be UTF-8.
	Path string
	// Info is of the entry itself, and never of what a link leads to.
	Info fs.FileInfo
	// Link is a link's target. Unless Skip is set, it is relative and names a path among these outputs.
	Link string
	// Skip says why the entry cannot be taken elsewhere, if it cannot.
	Skip string
}

// Stamp stands for the names, sizes and times of a job's outputs at one moment.
// It has under 60 bytes, which is what markFetched can store with no block.
type Stamp string

// Walk visits all that is in the folder in the order of names, and a folder before its
// entries. It follows no link, and passes over what goes away meanwhile, so the job may
// still be running. A folder that does not exist is empty. An error of visit ends the walk.
func (f Folder) Walk(visit func(Entry) error) (Stamp, error) {
	if !f.Exists() {
		return "", nil
	}
	names, err := namesIn(f.Dir)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	err = f.walk("", names, func(e Entry) error {
		if !e.Info.IsDir() || e.Skip != "" {
			fmt.Fprintf(sum, "%q %d %d %q\n", e.Path, e.Info.Size(), e.Info.ModTime().UnixNano(), e.Link)
		}
		return visit(e)
	})
	return Stamp(fmt.Sprintf("%.16x", sum.Sum(nil))), err
}

func (f Folder) walk(dir string, names []string, visit func(Entry) error) error {
	for _, name := range names {
		entry, inner, err := f.look(path.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = visit(entry)
		}
		if err == nil {
			err = f.walk(entry.Path, inner, visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// look describes one entry, and if that is a folder gives the names in it.
func (f Folder) look(name string) (e Entry, inner []string, err error) {
	full := filepath.Join(f.Dir, name)
	e.Path = name
	e.Info, err = os.Lstat(full)
	if err != nil {
		return e, nil, err
	}
	switch mode := e.Info.Mode(); {
	case mode.IsRegular():
	case mode.IsDir() && mode&0o500 != 0o500:
		e.Skip = "it is a folder that cannot be read"
	case mode.IsDir():
		inner, err = namesIn(full)
		if errors.Is(err, fs.ErrPermission) {
			e.Skip, err = "it is a folder that cannot be read", nil
		}
	case mode&fs.ModeSymlink != 0:
		e.Link, err = os.Readlink(full)
		e.Link, e.Skip = f.target(name, e.Link)
	default:
		e.Skip = "it is a pipe, socket or device"
	}
	return e, inner, err
}

// target makes relative the target of a link that leads to another of the outputs.
func (f Folder) target(link, to string) (target, skip string) {
	inside := filepath.Join(filepath.Dir(link), to)
	if filepath.IsAbs(to) {
		inside, _ = filepath.Rel(f.Dir, to) // both are absolute
	}
	if !filepath.IsLocal(inside) {
		return to, "it is a link that leads out of the outputs"
	}
	target, _ = filepath.Rel(filepath.Dir(link), inside) // both are local
	return target, ""
}

func namesIn(dir string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	slices.SortFunc(names, strings.Compare)
	return names, err
}

// openFile opens a regular file that Walk has visited. It fails if something else has taken its place.
func (f Folder) openFile(e Entry) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(f.Dir, e.Path), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !os.SameFile(info, e.Info) {
		err = fmt.Errorf("%s was replaced while it was read", e.Path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
