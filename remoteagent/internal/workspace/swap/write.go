package swap

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// writeNew copies the step's source to spare, and returns the copy's stamp.
func (s step) writeNew(spare, target string) (Stamp, error) {
	if link, err := os.Readlink(s.source); err == nil {
		err = os.Symlink(link, spare)
		return stampAt(spare), err
	}
	source, err := os.Open(s.source)
	if err != nil {
		return Stamp{}, err
	}
	defer source.Close()
	if err := writeFile(spare, source, 0o600); err != nil {
		return Stamp{}, err
	}
	if s.Was.Exists() && s.Was.Mode.IsRegular() {
		inherit(spare, target)
	}
	_ = os.Chmod(spare, s.perm) // some disks have no permissions
	return stampAt(spare), nil
}

// writeFile returns once the content is on the disk. Only then do some disks
// say that they are full.
func writeFile(path string, content io.Reader, perm fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err == nil {
		// File.Sync would also empty the drive's cache on macOS, for every file.
		err = unix.Fsync(int(file.Fd()))
	}
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENOTSUP) {
		err = nil
	}
	return errors.Join(err, file.Close())
}

func flushFolder(path string) {
	if dir, err := os.Open(path); err == nil {
		_ = unix.Fsync(int(dir.Fd()))
		_ = dir.Close()
	}
}

// inherit gives a new file the owner and the extended attributes of the one
// that it replaces, as far as the user may set them.
func inherit(file, replaced string) {
	if info, err := os.Lstat(replaced); err == nil {
		if owner, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = os.Chown(file, int(owner.Uid), int(owner.Gid))
		}
	}
	names := sized(func(into []byte) (int, error) { return unix.Listxattr(replaced, into) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name != "" {
			value := sized(func(into []byte) (int, error) { return unix.Getxattr(replaced, name, into) })
			_ = unix.Setxattr(file, name, value, 0)
		}
	}
}

// sized calls read for the size of its answer, and then for the answer.
func sized(read func(into []byte) (int, error)) []byte {
	size, err := read(nil)
	if err != nil || size <= 0 {
		return nil
	}
	answer := make([]byte, size)
	size, err = read(answer)
	if err != nil {
		return nil
	}
	return answer[:size]
}
