//go:build linux

package remoteagent_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
)

func TestLinuxCommand(t *testing.T) {
	a := newComputer(t).start("a")
	a.run(a.shell(`set -e
printf gpu >/proc/$$/comm
touch /dev/shm/packetflow-$$; rm /dev/shm/packetflow-$$
test "$(cat /proc/$$/oom_score_adj)" -ge 500
ls /proc/$$/fd >"$TMPDIR/open"; grep -c '^[3-9]$' "$TMPDIR/open" || true`)).wantSummary(t, "0\n")
}

func TestFullDisk(t *testing.T) {
	c := newComputer(t)
	must(t, os.MkdirAll(c.state, 0o700))
	if err := syscall.Mount("tmpfs", c.state, "tmpfs", 0, "size=256k"); err != nil {
		t.Skipf("only root can mount a small disk: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(c.state, syscall.MNT_DETACH) })
	a := c.start("a")
	flood := c.shell("yes")
	first := a.run(flood).want(t, jobs.Failed, jobs.CodeFailed, "no space left")

	_ = os.WriteFile(c.state+"/filler", make([]byte, 1<<20), 0o600)
	if err := a.run(c.shell(`touch "$S/ran"`)).err; err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("spawning on a full disk: %v", err)
	}
	if again := a.run(flood); len(again.events) != len(first.events) || again.Status != jobs.Failed {
		t.Errorf("a second reading gave %d events of %d", len(again.events), len(first.events))
	}
	must(t, a.Release(c.ctx, flood.ID))
	must(t, os.Remove(c.state+"/filler"))
	a.run(c.shell(`ls "$S"`)).wantSummary(t, "")
}

func TestCommandsYieldTheProcessor(t *testing.T) {
	a := newComputer(t).start("a")
	// The command's parent is its supervisor, which has the agent's priority.
	const lower = `own=$(nice); agent=$(cut -d' ' -f19 /proc/$PPID/stat); test $own = $((agent + BY > 19 ? 19 : agent + BY))
[ ! -e /proc/self/autogroup ] || [ $BY = 0 ] || until grep -q "nice $own" /proc/self/autogroup; do sleep 0.05; done`
	for _, settings := range [][]string{{"BY=10"}, {"BY=0", "PACKETFLOW_NICE=0"}, {"BY=3", "PACKETFLOW_NICE=3"}} {
		spec := a.shell("set -e; " + lower)
		spec.Env.Set = settings
		a.run(spec).wantSummary(t, "")
	}
	spec := a.shell("true")
	spec.Env.Set = []string{"PACKETFLOW_NICE=-5"}
	a.run(spec).want(t, jobs.Failed, jobs.CodeInvalid, "from 0 to 19")
}

// On macOS the environment of a system program cannot be read, so it too has no mark.
func TestAnUnmarkedCommandEndsWithItsSupervisor(t *testing.T) {
	a := newComputer(t).start("a")
	done := a.background(a.shell(`exec env -i sh -c 'sleep 1000 & echo $PPID $$ $! >"$0/pids"; wait' "$S"`))
	pids := a.pids(3)
	rig.Eventually(t, "the command to be listed", func() bool {
		listings, _ := filepath.Glob(a.home + "/tmp/*/command-*")
		return len(listings) == 1 && read(listings[0]) != ""
	})
	must(t, syscall.Kill(pids[0], syscall.SIGKILL))
	(<-done).want(t, jobs.Failed, jobs.CodeFailed, "supervisor")
	awaitEnd(t, pids...)
}
