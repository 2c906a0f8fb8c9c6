package fetch

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// partialsPrefix begins the name of the folder in which a run's files lie until they are whole.
const partialsPrefix = ".packetflow-partial"

// ignoreAll is a .gitignore that hides its folder, and itself, from git.
const ignoreAll = "# packetflow fetches outputs into this folder.\n*\n"

// folder is the target of a fetch. Every path is resolved by root, so no name or link
// leads out of it. Since that opens each folder on the way, the work on each file is
// done by its bare name, in a folder that root has opened once.
type folder struct {
	root *os.Root
	// partials is the name of the folder of unfinished files, and leftover has the sizes of those that it held at first.
	partials string
	leftover map[string]int64
	// pending is that folder, opened.
	pending *os.File
	// wasEmpty says that it held nothing else at first.
	wasEmpty    bool
	ignoresCase bool

	mu sync.Mutex
	// idle has the folders in which files were lately placed, opened, and with the latest last.
	idle []openDir
}

type openDir struct {
	name string
	file *os.File
}

// maxIdleDirs is more than the calls that place files at one time.
const maxIdleDirs = 32

func openFolder(req Request) (*folder, error) {
	if req.Prepare != nil {
		if err := req.Prepare(); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(req.Dir, 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(req.Dir)
	return &folder{root: root, partials: partialsPrefix + "-" + req.Run, leftover: map[string]int64{}}, err
}

// HideFromGit makes a folder that git ignores, unless the user has a .gitignore of their own in it.
func HideFromGit(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	name := path.Join(dir, ".gitignore")
	if info, err := os.Lstat(name); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(name, []byte(ignoreAll), 0o666)
}

// begin makes the folder of unfinished files, and looks at what is there.
func (d *folder) begin() error {
	if err := d.root.MkdirAll(d.partials, 0o700); err != nil {
		return err
	}
	if err := d.root.WriteFile(d.partials+"/.gitignore", []byte(ignoreAll), 0o600); err != nil {
		return err
	}
	_, err := d.root.Lstat(d.partials + "/.GITIGNORE")
	d.ignoresCase = err == nil
	top, err := fs.ReadDir(d.root.FS(), ".")
	if err != nil {
		return err
	}
	d.wasEmpty = len(top) == 1
	entries, err := fs.ReadDir(d.root.FS(), d.partials)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || !info.Mode().IsRegular() {
			_ = d.root.Remove(d.partials + "/" + entry.Name())
		} else if entry.Name() != ".gitignore" {
			d.leftover[entry.Name()] = info.Size()
		}
	}
	d.pending, err = d.root.Open(d.partials)
	return err
}

// end removes the folder of unfinished files, if none is in it or none is of any more use.
func (d *folder) end(whole bool) {
	_ = d.pending.Close()
	for _, dir := range d.idle {
		_ = dir.file.Close()
	}
	if entries, _ := fs.ReadDir(d.root.FS(), d.partials); whole || len(entries) <= 1 {
		_ = d.root.RemoveAll(d.partials)
	}
}

// partialName is what a file is called until it is whole.
func partialName(name string) string {
	hash := sha256.Sum256([]byte(name))
	return hex.EncodeToString(hash[:16])
}

func (d *folder) openPartial(partial string, permissions uint32) (*os.File, error) {
	fd, err := unix.Openat(int(d.pending.Fd()), partial, unix.O_RDWR|unix.O_CREAT|unix.O_NOFOLLOW|unix.O_CLOEXEC, permissions)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: partial, Err: err}
	}
	return os.NewFile(uintptr(fd), partial), nil
}

func (d *folder) removePartial(partial string) { _ = unix.Unlinkat(int(d.pending.Fd()), partial, 0) }

// seal gives a partial file its time on the computer, and returns its seal. A time in the future becomes the
// present, so that any later edit changes it.
func (d *folder) seal(partial string, modified int64) (seal, error) {
	at := unix.NsecToTimespec(min(max(modified, 0), time.Now().UnixNano()))
	_ = unix.UtimesNanoAt(int(d.pending.Fd()), partial, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW) // not every disk lets us
	return sealAt(d.pending, partial)
}

func sealAt(dir *os.File, name string) (seal, error) {
	var info unix.Stat_t
	if err := unix.Fstatat(int(dir.Fd()), name, &info, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return seal{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	return seal{Size: info.Size, Modified: info.Mtim.Nano()}, nil
}

// room is the free space of the folder's disk, if the file system tells.
func (d *folder) room() (bytes int64, known bool) {
	var disk unix.Statfs_t
	if unix.Statfs(d.root.Name(), &disk) != nil || disk.Blocks == 0 {
		return 0, false
	}
	return int64(min(float64(disk.Bfree)*float64(disk.Bsize), maxBytes)), true
}

// copyInto begins a partial file with the bytes of an older version.
func (d *folder) copyInto(partial *os.File, name string, size int64) (int64, error) {
	old, err := d.root.Open(name)
	if err != nil {
		return 0, nil // the whole file is fetched instead
	}
	defer old.Close()
	return io.Copy(partial, io.LimitReader(old, size))
}

// errTaken means that a file of the user's has the name.
var errTaken = errors.New("the name is taken")

// place gives a whole file its name. What has that name now is replaced only if mayReplace says so.
func (d *folder) place(partial, name string, mayReplace func(seal) bool) error {
	dir, err := d.enter(path.Dir(name))
	if err != nil {
		return err
	}
	defer d.leave(dir)
	switch there, err := sealAt(dir.file, path.Base(name)); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !mayReplace(there):
		return errTaken
	}
	if err := unix.Renameat(int(d.pending.Fd()), partial, int(dir.file.Fd()), path.Base(name)); err != nil {
		return &fs.PathError{Op: "rename", Path: name, Err: err}
	}
	return nil
}

// enter opens a folder, or makes it, for the caller alone until leave.
func (d *folder) enter(name string) (openDir, error) {
	if dir, found := d.takeIdle(name); found {
		return dir, nil
	}
	file, err := d.root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		err = d.root.MkdirAll(name, 0o777)
		if err == nil {
			file, err = d.root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
		}
	}
	return openDir{name, file}, err
}

func (d *folder) takeIdle(name string) (_ openDir, found bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, dir := range slices.Backward(d.idle) {
		if dir.name == name {
			d.idle = slices.Delete(d.idle, i, i+1)
			return dir, true
		}
	}
	return openDir{}, false
}

func (d *folder) leave(dir openDir) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = append(d.idle, dir)
	if len(d.idle) > maxIdleDirs {
		_ = d.idle[0].file.Close()
		d.idle = slices.Delete(d.idle, 0, 1)
	}
}

// reason is what is wrong, without the names of our own files.
func reason(err error) string {
	text := err.Error()
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError)) {
		return "it cannot be written here: " + text[strings.LastIndex(text, ": ")+2:]
	}
	return text
}
