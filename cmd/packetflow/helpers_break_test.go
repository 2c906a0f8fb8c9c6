package main

// Helpers that break a world's processes, its link or its login.

import (
	"os/exec"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// killAndWait ends a process that a command reported as its own.
func killAndWait(t *testing.T, w *world.World, pid int, signal syscall.Signal) {
	t.Helper()
	if pid <= 1 {
		t.Fatalf("there is no process to end: pid %d", pid)
	}
	_ = syscall.Kill(pid, signal)
	rig.Eventually(t, "the process to end", func() bool { return w.Processes()[pid] == "" })
}

func crashController(t *testing.T, w *world.World) {
	t.Helper()
	killAndWait(t, w, world.JSON[api.Controller](w, "controller", "status").PID, syscall.SIGKILL)
}

// crashAgentThere kills the agent of gpu-box, whose jobs are then lost.
func crashAgentThere(t *testing.T, w *world.World) {
	t.Helper()
	killAndWait(t, w, world.JSON[api.ComputerStatus](w, "computers", "status", world.Computer).Agent.PID, syscall.SIGKILL)
}

// takeLinkDown cuts the link to gpu-box, and keeps it down until Link.Restore.
func takeLinkDown(w *world.World) {
	w.Link.Refuse()
	w.Link.Cut()
}

// shutLaptop ends the laptop's controller and takes the network away, until open.
func shutLaptop(t *testing.T, w *world.World) (open func()) {
	t.Helper()
	w.Link.Refuse()
	crashController(t, w)
	w.Link.Cut()
	return w.Link.Restore
}

// setPassphrase locks the key of gpu-box, so that the next login has to ask.
func setPassphrase(t *testing.T, w *world.World, passphrase string) {
	t.Helper()
	keygen := exec.Command(rig.Need(t, "ssh-keygen"), "-p", "-a", "1", "-N", passphrase, "-f", w.Box.Identity)
	if output, err := keygen.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
