package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// AllowMounts prepares the start of a process that will start commands with
// Private folders. Any user but root needs a user namespace for that.
func AllowMounts(attr *syscall.SysProcAttr) {
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		return
	}
	attr.Cloneflags = unix.CLONE_NEWUSER
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN}
}

// mountPrivate gives this thread, and so its children, mounts of their own, in
// which each Private folder is replaced by its stand-in.
func (p Policy) mountPrivate() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	// The computer's later mounts, such as automounts, come in, and none goes out.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return err
	}
	// Keep may lie in a folder that is about to be covered.
	keep, err := os.Open(p.Keep)
	if err != nil {
		return err
	}
	defer keep.Close()
	if os.Geteuid() != 0 {
		adoptSSHConfig(pathOf(keep))
	}
	for _, shared := range p.Private {
		if err := p.cover(shared, filepath.Join(pathOf(keep), filepath.Base(p.standIn(shared)))); err != nil {
			return err
		}
	}
	return nil
}

// pathOf names an open folder, even after a mount has covered it.
func pathOf(dir *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", dir.Fd()) }

// cover mounts standIn on shared, and keeps shared's entries in view there.
// Landlock's grant of the stand-in reaches into every mount below it, so those
// are read-only, but for what is Writable.
func (p Policy) cover(shared, standIn string) error {
	view := filepath.Join(standIn, original)
	names := entryNames(shared, p.Keep)
	if len(names) == 0 {
		return bind(standIn, shared)
	}
	_ = os.Mkdir(view, 0o700) // an earlier command may have made it
	if err := bind(shared, view); err != nil {
		return err
	}
	readOnly := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}
	if err := unix.MountSetattr(unix.AT_FDCWD, view, unix.AT_RECURSIVE, &readOnly); err != nil {
		return err
	}
	// The job's own paths get a mount, and so stay real paths. A link does for
	// the other entries, at a fraction of the cost.
	var mounted []string
	for _, path := range below(shared, slices.Concat(p.Guarded, p.Writable)) {
		name, _, _ := strings.Cut(path, "/")
		if !slices.Contains(mounted, name) {
			mounted = append(mounted, name)
		}
	}
	if err := p.linkEntries(standIn, names, mounted); err != nil {
		return err
	}
	for _, name := range mounted {
		source, target := filepath.Join(view, name), filepath.Join(standIn, name)
		makeMountPoint(source, target)
		if err := bind(source, target); err != nil {
			return err
		}
	}
	for _, path := range below(shared, p.Writable) {
		if err := bind(filepath.Join(shared, path), filepath.Join(standIn, path)); err != nil {
			return err
		}
	}
	return bind(standIn, shared)
}

// ownEntries lists the sockets and folders that the job's commands have made in a stand-in.
func (p Policy) ownEntries(shared string) (own []string) {
	for _, entry := range Added(shared, p.standIn(shared)) {
		if entry.Type()&(fs.ModeDir|fs.ModeSocket) != 0 {
			own = append(own, filepath.Join(p.standIn(shared), entry.Name()))
		}
	}
	return own
}

// bind passes over a path that has gone since the policy was made.
func bind(source, target string) error {
	err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// below returns those of the paths that lie in dir, relative to it.
func below(dir string, paths []string) (inside []string) {
	for _, path := range paths {
		if rest, ok := strings.CutPrefix(path, dir+"/"); ok {
			inside = append(inside, rest)
		}
	}
	return inside
}

// makeMountPoint makes an empty file or folder, as source is. Mounting reports any failure.
func makeMountPoint(source, target string) {
	info, err := os.Stat(source)
	switch {
	case err != nil:
	case info.IsDir():
		_ = os.Mkdir(target, 0o700)
	default:
		_ = unix.Mknod(target, unix.S_IFREG|0o600, 0)
	}
}

// linkEntries gives standIn a link for each of the names that is not to be
// mounted, and removes its other such links. What an earlier command of the job
// has made there keeps its name.
func (p Policy) linkEntries(standIn string, names, mounted []string) error {
	wanted := make(map[string]bool, len(names))
	for _, name := range names {
		wanted[name] = !slices.Contains(mounted, name)
	}
	dir, err := os.Open(standIn)
	if err != nil {
		return err
	}
	defer dir.Close()
	earlier, err := dir.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range earlier {
		path := filepath.Join(standIn, name)
		if wanted[name] {
			delete(wanted, name)
		} else if target, _ := os.Readlink(path); target == filepath.Join(original, name) {
			_ = os.Remove(path) // another command of the job may have been first
		}
	}
	stock, _ := os.Open(p.Stock) // without it each link is made anew
	defer stock.Close()
	for name, needed := range wanted {
		if !needed {
			continue
		}
		if err := link(stock, dir, name); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// link makes one link in a stand-in. Where it can, it gives another name to one in
// the stock, since making and freeing inodes is most of what a short job costs.
// The folders are open, since walking their paths would cost as much again.
func link(stock, standIn *os.File, name string) error {
	target, to := filepath.Join(original, name), int(standIn.Fd())
	if stock == nil {
		return unix.Symlinkat(target, to, name)
	}
	from := int(stock.Fd())
	err := unix.Linkat(from, name, to, name, 0)
	if errors.Is(err, fs.ErrNotExist) {
		_ = unix.Symlinkat(target, from, name) // another job may be first
		err = unix.Linkat(from, name, to, name, 0)
	}
	if err != nil {
		return unix.Symlinkat(target, to, name)
	}
	return nil
}
