package workspace

import (
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/outputs"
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

func TestAFetchAndAPruneMakeRoomOnAFullDisk(t *testing.T) {
	t.Parallel()
	c := newComputer(t)
	state := c.folder("state")
	smallDisk(t, state, "4m")
	root := c.project("echo a >a")
	c.write(root, "idle", "true")
	c.sh(c.write(root, "edited", "true").Worktree, "echo mine >a")
	c.sh(state, "mkdir -p outputs/wf_1/idle; echo weights >outputs/wf_1/idle/model; cat /dev/zero >filler || true")

	store, of := outputs.In(state), jobs.Input{Run: "wf_1", Job: "idle"}
	stamps, err := store.ListOutputs(t.Context(), []jobs.Input{of}, func([]jobs.OutputEntry) error { return nil })
	must(t, err)
	must(t, store.MarkOutputsFetched(t.Context(), []jobs.OutputMark{{Input: of, Stamp: stamps[0]}}))

	// The listing removes nothing, so the disk is full for each worktree in it.
	for _, remove := range []bool{false, true} {
		listed := c.prune(jobs.Prune{Remove: remove}) + "\n"
		for _, want := range []string{"worktree edited it has unsaved edits\n", "worktree idle\n", "outputs idle\n"} {
			mentions(t, listed, want)
		}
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
