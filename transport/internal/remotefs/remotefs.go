// Package remotefs presents a folder on a computer as an fs.FS of small files.
package remotefs

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// MaxFile is the size of the largest file that can be read.
const MaxFile = 4 << 20

var (
	errTooLarge  = errors.New("the file is larger than 4 MiB")
	errIrregular = errors.New("it is not a regular file")
)

// Node is a file's content or a folder's entries.
type Node struct {
	Dir     bool
	Data    []byte
	Entries []fs.DirEntry
}

// FS is a folder whose files Read fetches, given their paths on the computer.
// A failure other than fs.ErrNotExist has jobs.CodeUnreachable.
type FS struct {
	Dir string
	// Read is told whether the caller has a use only for a file.
	Read func(path string, wantsFile bool) (Node, error)
}

// opRead names the reading of a whole file in an error.
const opRead = "read"

func (f FS) node(op, name string) (Node, error) {
	if !fs.ValidPath(name) {
		return Node{}, failure(op, name, fs.ErrInvalid)
	}
	node, err := f.Read(path.Join(f.Dir, name), op == opRead)
	if err != nil {
		return Node{}, failure(op, name, err)
	}
	// The names come from another machine.
	node.Entries = slices.DeleteFunc(node.Entries, func(e fs.DirEntry) bool {
		return e.Name() == "." || !fs.ValidPath(e.Name()) || strings.Contains(e.Name(), "/")
	})
	slices.SortFunc(node.Entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return node, nil
}

func failure(op, name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return &fs.PathError{Op: op, Path: name, Err: fs.ErrNotExist}
	}
	return &fs.PathError{Op: op, Path: name, Err: jobs.Errorf(jobs.CodeUnreachable, "%v", err)}
}

// ReadFile implements fs.ReadFileFS.
func (f FS) ReadFile(name string) ([]byte, error) {
	node, err := f.node(opRead, name)
	if err == nil && node.Dir {
		err = failure(opRead, name, errors.New("it is a folder"))
	}
	return node.Data, err
}

// ReadDir implements fs.ReadDirFS.
func (f FS) ReadDir(name string) ([]fs.DirEntry, error) {
	node, err := f.node("readdir", name)
	if err == nil && !node.Dir {
		err = failure("readdir", name, errors.New("it is not a folder"))
	}
	return node.Entries, err
}

// Open implements fs.FS. It fetches the whole file.
func (f FS) Open(name string) (fs.File, error) {
	node, err := f.node("open", name)
	if err != nil {
		return nil, err
	}
	return &file{info{path.Base(name), node.Dir, len(node.Data)}, bytes.NewReader(node.Data), node.Entries}, nil
}

type file struct {
	info info
	io.Reader
	entries []fs.DirEntry
}

func (f *file) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *file) Close() error               { return nil }

func (f *file) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(f.entries) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(f.entries) {
		n = len(f.entries)
	}
	entries := f.entries[:n]
	f.entries = f.entries[n:]
	return entries, nil
}

type info struct {
	name string
	dir  bool
	size int
}

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return int64(i.size) }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) IsDir() bool        { return i.dir }
func (i info) Sys() any           { return nil }

func (i info) Mode() fs.FileMode {
	if i.dir {
		return fs.ModeDir | 0o500
	}
	return 0o400
}
