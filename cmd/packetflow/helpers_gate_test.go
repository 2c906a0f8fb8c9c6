package main

// The gate holds a job at a known point, for as long as a test needs it there.

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// overflow is a command that prints more than is kept of a job's output. One burst only about fills
// that, and the rest of it is never journalled. The pause earns the right to more, so that some must be dropped.
const overflow = `lines() { yes "$(seq -s ' ' 30)" | head -n $1; }; lines 150000; sleep 3; lines 5000`

// awaitGate is a command that waits until ~/gate exists. Its process is known by the word "gatekeeper".
const awaitGate = `sh -c 'until [ -e "$HOME/gate" ]; do sleep 0.05; done' gatekeeper`

// openGateHere opens the gate for local jobs, and openGateThere for those on gpu-box.
func openGateHere(w *world.World)  { w.Write(filepath.Join(w.Home, "gate"), "") }
func openGateThere(w *world.World) { w.Write(filepath.Join(w.Box.Home, "gate"), "") }

// gatekeeperGroups has the process group of each command that waits at the gate. A count of
// processes would be too high now and then, since a shell's child looks like it until it execs.
func gatekeeperGroups(w *world.World) (groups []int) {
	for pid, args := range w.Processes() {
		if !strings.Contains(args, "gatekeeper") {
			continue
		}
		group, err := syscall.Getpgid(pid)
		if err == nil && !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
	}
	return groups
}

// gatekeepers counts the commands that wait at the gate.
func gatekeepers(w *world.World) int { return len(gatekeeperGroups(w)) }

// awaitGatekeeper returns once a command waits at the gate, other than those of the groups in earlier.
func awaitGatekeeper(t *testing.T, w *world.World, earlier ...int) {
	t.Helper()
	rig.Eventually(t, "a command to reach the gate", func() bool {
		return slices.ContainsFunc(gatekeeperGroups(w), func(group int) bool { return !slices.Contains(earlier, group) })
	})
}

// gated starts, through start, a run on gpu-box whose command waits for open.
func gated(t *testing.T, w *world.World, start func(...string) *world.Process) (p *world.Process, open func()) {
	t.Helper()
	workflow(w, "wait", shell(awaitGate+"; echo through"))
	p = start("workflows", "run", "--computer", "gpu-box", "wait")
	awaitGatekeeper(t, w)
	p.Expect("main")
	return p, func() { openGateThere(w) }
}

// withShortestLimit is for a job that must get to some point before its time limit ends it, where no
// gate can help. It gives try ever longer limits, and returns the first with which the job got there.
func withShortestLimit(t *testing.T, try func(limit string) (gotThere bool)) string {
	t.Helper()
	for _, limit := range []string{"1s", "4s", "15s", "50s"} {
		if try(limit) {
			return limit
		}
	}
	t.Fatal("no time limit let the job get far enough")
	return ""
}
