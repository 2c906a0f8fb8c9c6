//go:build linux

package remoteagent_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/jobs"
)

func TestLinuxCommand(t *testing.T) {
	a := newComputer(t).start("a")
	a.run(a.shell(`set -e
printf gpu >/proc/$$/comm
touch /dev/shm/packetflow-$$; rm /dev/shm/packetflow-$$
test "$(cat /proc/$$/oom_score_adj)" -ge 500
ls /proc/$$/fd | grep -c '^[3-9]$' || true`)).wantSummary(t, "0\n")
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
