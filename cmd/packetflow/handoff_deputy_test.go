package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestTheDeputyGetsOverItsOwnFaults(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Config: mayLeaveEffects})
	workflow(s.World, "night",
		shell("echo one >> ~/effects/log")+then("wait")+shell(awaitGate)+then("two")+shell("echo two >> ~/effects/log"))
	s.play("killed", aKilledDeputyRepeatsNothing)
	s.play("a reboot", anyContactWakesTheDeputy)
	s.play("idle", anIdleDeputyExits)
	s.play("a second login host", oneLoginHostDrives)
	s.play("its program is removed", aRemovedDeputyIsInstalledAgain)
	s.play("a wipe", aWipedDeputysRunIsLost)
}

func aKilledDeputyRepeatsNothing(s scene) {
	id := s.atTheGate("night")
	shutLaptop(s.t, s.World)
	s.killDeputy()
	s.openGate()
	s.expectNotices(id, "completed")
	s.expectEffects("one\ntwo\n")
}

// reboot ends the processes of gpu-box that have a word in their command line, and gives them no time to tidy up.
func (s scene) reboot(word string) {
	rig.Eventually(s.t, "the processes to end", func() bool {
		found := false
		for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGKILL} {
			for pid, args := range world.Processes(s.Box.Home) {
				if strings.Contains(args, word) {
					found = true
					_ = syscall.Kill(pid, signal)
				}
			}
		}
		return !found
	})
}

func (s scene) deputyHome() string {
	homes, _ := filepath.Glob(filepath.Join(s.Box.Home, ".packetflow/agent/deputy/*"))
	return homes[0]
}

func anyContactWakesTheDeputy(s scene) {
	id := s.atTheGate("night")
	second := s.SecondLaptop()
	s.OK("controller", "stop")
	s.reboot("")
	s.openGate()

	// This laptop knows nothing of the run, and hands nothing off.
	workflow(second, "quick", shell("true"))
	second.OK(onBox("quick")...)
	s.expectNotices(id, "paused")
	s.expectStatus(s.run("resume", id), api.Completed)
	s.expectEffects("one\ntwo\n")
}

func anIdleDeputyExits(s scene) {
	id := s.atTheGate("night")
	s.OK("controller", "stop")
	_, argv := s.deputy()
	s.reboot("deputy")
	deputy := exec.Command(argv[0], slices.Concat(argv[1:], []string{"--idle", "50ms"})...)
	deputy.Env = []string{"HOME=" + s.Box.Home, "PATH=/usr/bin:/bin"}
	if err := deputy.Start(); err != nil {
		s.t.Fatal(err)
	}
	defer time.AfterFunc(time.Minute, func() { _ = deputy.Process.Kill() }).Stop()
	time.Sleep(500 * time.Millisecond) // a run that only waits is still work
	s.openGate()
	if err := deputy.Wait(); err != nil || onDisk(filepath.Join(s.deputyHome(), jobs.DeputyAwakeFile)) {
		s.t.Errorf("the deputy did not leave for good: %v", err)
	}
	s.expectNotices(id, "completed")
	s.expectStatus(s.run("attach", id), api.Completed)
}

func oneLoginHostDrives(s scene) {
	id := s.atTheGate("night")
	s.OK("controller", "stop")
	s.reboot("deputy")
	claim := filepath.Join(s.deputyHome(), jobs.DeputyAwakeFile)
	s.Write(claim, "login2")
	expect(s.t, s.Run(onBox("night", "--hand-off")...), 3, "login2")
	expect(s.t, s.Run("workflows", "show", id), 0, "login2", "as last seen")

	// That host has gone silent.
	touch(s.t, claim, time.Now().Add(-time.Hour))
	s.openGate()
	s.expectStatus(s.run("attach", id), api.Completed)
	s.expectEffects("one\ntwo\n")
}

func aRemovedDeputyIsInstalledAgain(s scene) {
	id := s.atTheGate("night")
	_, argv := s.deputy()
	s.OK("controller", "stop")
	s.reboot("deputy")
	if err := os.Remove(argv[0]); err != nil {
		s.t.Fatal(err)
	}
	s.openGate()
	expect(s.t, s.Run("workflows", "show", id), 0, "any new run with --hand-off")
	workflow(s.World, "quick", shell("true"))
	s.handOff("quick")
	s.expectStatus(s.run("attach", id), api.Completed)
	s.expectEffects("one\ntwo\n")
}

func aWipedDeputysRunIsLost(s scene) {
	id := s.atTheGate("night")
	s.Await(id, "the second job", func(run api.Run) bool { return len(run.Jobs) == 2 })
	s.OK("controller", "stop")
	s.reboot("")
	if err := os.RemoveAll(filepath.Join(s.Box.Home, ".packetflow")); err != nil {
		s.t.Fatal(err)
	}
	s.openGate()
	expect(s.t, s.Run("workflows", "attach", id), 1, "no longer has this run", "workflows resume "+id)
	s.expectStatus(s.run("resume", id), api.Completed)
	s.expectEffects("one\ntwo\n")
}
