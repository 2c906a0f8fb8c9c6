package swap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/packetflow/packetflow/testdata/rig"
)

// TestMain lets the tests run this program as an Apply that is killed, and as its guard.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || strings.HasPrefix(os.Args[1], "-") {
		m.Run()
		return
	}
	c := checkoutIn(os.Args[2])
	if os.Args[1] == "recover" {
		_, _ = c.Recover()
		return
	}
	if os.Args[1] == "guarded" {
		c.Guard = []string{os.Args[0], "recover", os.Args[2]}
	}
	step, _ := strconv.Atoi(os.Args[3])
	c.afterStep = at(step, func() error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) })
	_ = c.Apply(context.Background(), changesIn(os.Args[2]))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// steps is how many the changes of changesIn take.
const steps = 12

func newFolder(t *testing.T) string {
	dir := t.TempDir()
	sh(t, dir, `mkdir git top; echo new >file; ln -s new link; cd top; mkdir -p folder/empty lone
		for name in edited grows folder/inner lone/gone; do echo $name >$name; done; ln -s old link`)
	return dir
}

func checkoutIn(dir string) Checkout { return Checkout{Top: dir + "/top", GitDir: dir + "/git"} }

// changesIn has every kind: an edit, a link, a removal, a new file in a new
// folder, a file that becomes a folder, and a folder that becomes a file.
func changesIn(dir string) []Change {
	file := dir + "/file"
	changes := []Change{
		{Path: "edited", Source: file}, {Path: "link", Source: dir + "/link"}, {Path: "lone/gone"}, {Path: "a/b/added", Source: file},
		{Path: "grows"}, {Path: "grows/inner", Source: file}, {Path: "folder/inner"}, {Path: "folder", Source: file},
	}
	for i, change := range changes {
		changes[i].Perm = 0o644
		if change.Path != "folder" {
			changes[i].Was, _ = Look(dir+"/top", change.Path)
		}
	}
	return changes
}

// state also shows the git folder, which must be left empty.
func state(t *testing.T, dir string) string {
	t.Helper()
	return sh(t, dir, `find git top | LC_ALL=C sort | while read -r f; do
		if [ -L $f ]; then echo $f "->" $(readlink $f); elif [ -f $f ]; then echo $f $(cat $f); else echo $f; fi; done`)
}

const applied = `git
top
top/a
top/a/b
top/a/b/added new
top/edited new
top/folder new
top/grows
top/grows/inner new
top/link -> new
`

func want(t *testing.T, dir, expected string) {
	t.Helper()
	if got := state(t, dir); got != expected {
		t.Errorf("got:\n%swant:\n%s", got, expected)
	}
}

func at(step int, do func() error) func() error {
	return func() error {
		step--
		if step == 0 {
			return do()
		}
		return nil
	}
}

func TestAFailureAtAnyStepChangesNothing(t *testing.T) {
	t.Parallel()
	for _, beside := range []bool{false, true} {
		dir := newFolder(t)
		c, before := checkoutIn(dir), state(t, dir)
		for step := 1; step <= steps; step++ {
			c.afterStep = at(step, func() error { return syscall.EIO })
			if err := c.attempt(t.Context(), changesIn(dir), beside); !errors.Is(err, syscall.EIO) {
				t.Fatalf("step %d: %v", step, err)
			}
			want(t, dir, before)
		}
		c.afterStep = at(steps+1, func() error { return errors.New("a step was not tested") })
		must(t, c.attempt(t.Context(), changesIn(dir), beside))
		want(t, dir, applied)
	}
}

func TestACancelChangesNothing(t *testing.T) {
	t.Parallel()
	dir := newFolder(t)
	c, before := checkoutIn(dir), state(t, dir)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.afterStep = at(steps/2, func() error { cancel(); return nil })
	if err := c.Apply(ctx, changesIn(dir)); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	want(t, dir, before)
}

func kill(t *testing.T, dir, mode string, step int) {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	if err := exec.Command(self, mode, dir, fmt.Sprint(step)).Run(); err == nil || !strings.Contains(err.Error(), "killed") {
		t.Fatalf("it was not killed: %v", err)
	}
}

func TestAKillAtAnyStepIsUndone(t *testing.T) {
	t.Parallel()
	dir := newFolder(t)
	c, before := checkoutIn(dir), state(t, dir)
	for step := 1; step <= steps; step++ {
		kill(t, dir, "alone", step)
		found, err := c.Recover()
		if err != nil || !found.Undone || found.SetAside != nil {
			t.Fatalf("step %d: %+v, %v", step, found, err)
		}
		want(t, dir, before)
	}
	kill(t, dir, "guarded", steps-1)
	rig.Eventually(t, "the guard", func() bool { return !c.Interrupted() })
	want(t, dir, before)
}

func TestRecoverKeepsWhatWasWrittenAfterTheKill(t *testing.T) {
	t.Parallel()
	dir := newFolder(t)
	kill(t, dir, "alone", steps)
	sh(t, dir, "echo later >>top/edited; echo later >>top/a/b/added")
	found, err := checkoutIn(dir).Recover()
	if err != nil || len(found.SetAside) != 1 {
		t.Fatalf("%+v, %v", found, err)
	}
	got := sh(t, dir+"/top", "cat edited a/b/added grows "+found.SetAside[0])
	if got != "new\nlater\nnew\nlater\ngrows\nedited\n" {
		t.Error(got)
	}
}

func TestAnEditDuringApplyIsKept(t *testing.T) {
	t.Parallel()
	for _, step := range []int{1, steps} { // before the file is replaced, and after
		dir := newFolder(t)
		editor, err := os.OpenFile(dir+"/top/edited", os.O_WRONLY|os.O_APPEND, 0)
		must(t, err)
		c, before := checkoutIn(dir), state(t, dir)
		c.afterStep = at(step, func() error {
			_, err := editor.WriteString("saved\n")
			return errors.Join(err, editor.Close())
		})
		if err := c.Apply(t.Context(), changesIn(dir)); !errors.Is(err, ErrChanged) {
			t.Fatal(err)
		}
		want(t, dir, strings.Replace(before, "edited edited", "edited edited saved", 1))
	}
}

func TestAReplacedFileKeepsItsExtendedAttributes(t *testing.T) {
	t.Parallel()
	dir := newFolder(t)
	file := filepath.Join(dir, "top", "edited")
	if err := unix.Setxattr(file, "user.tag", []byte("red"), 0); err != nil {
		t.Skipf("this disk has no extended attributes: %v", err)
	}
	must(t, checkoutIn(dir).Apply(t.Context(), changesIn(dir)))
	if tag := sized(func(into []byte) (int, error) { return unix.Getxattr(file, "user.tag", into) }); string(tag) != "red" {
		t.Errorf("the attribute is %q", tag)
	}
}
