package workspace

import (
	"strings"
	"syscall"
	"testing"
)

// mount reports whether it could mount anything, which only root can.
func mount(t testing.TB, source, dir, kind string, flags uintptr, options string) bool {
	if syscall.Mount(source, dir, kind, flags, options) != nil {
		return false
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return true
}

func smallDisk(t *testing.T, dir, size string) {
	if !mount(t, "tmpfs", dir, "tmpfs", 0, "size="+size) {
		t.Skip("only root can mount a small disk")
	}
}

// pinDown makes a file impossible to replace until release is called.
func pinDown(t testing.TB, file string) (release func(), ok bool) {
	return func() { _ = syscall.Unmount(file, syscall.MNT_DETACH) }, mount(t, file, file, "", syscall.MS_BIND, "")
}

func TestAFullDiskChangesNothing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ source, want string }{
		"while files are written":   {"/dev/zero", "cannot change big.bin, since the disk is full. Make room, and apply again"},
		"while the work is fetched": {"/dev/urandom", "cannot store the work on big.bin, z.txt in "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			here, there := newComputer(t), newComputer(t)
			root := there.project("seq 5000 >z.txt")
			smallDisk(t, here.folder("clone"), "4m")
			dir := here.clone(root, "")
			here.sh(dir, "echo mine >>z.txt")
			change := there.write(root, "j1", "(echo job; seq 5000) >z.txt; head -c 6000000 "+test.source+" >big.bin")
			before := here.state(dir)

			_, err := here.applyFrom(there, root, dir, change)
			refused(t, err, "nothing was changed: "+test.want)
			refused(t, err, "the disk is full")
			equal(t, "checkout", here.state(dir), before)

			must(t, syscall.Mount("tmpfs", dir, "tmpfs", syscall.MS_REMOUNT, "size=40m"))
			merged, err := here.applyFrom(there, root, dir, change)
			must(t, err)
			equal(t, "files", strings.Join(merged.Files, " "), "big.bin z.txt")
			equal(t, "content", here.sh(dir, "sed -n '1p;$p' z.txt; wc -c <big.bin"), "job\nmine\n6000000")
		})
	}
}

func TestApplyAcrossDisks(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	smallDisk(t, c.folder("my projét/data"), "1m")
	dir := c.project("echo a >a; echo b >data/b; echo c >data/c")
	_, err := c.applyFrom(c, dir, dir, c.write(dir, "j1", "echo job >a; echo job >data/b; rm data/c; mkdir data/d; echo job >data/d/e"))
	must(t, err)
	equal(t, "status", c.sh(dir, "git status --porcelain -uall"), "M a\n M data/b\n D data/c\n?? data/d/e")
}
