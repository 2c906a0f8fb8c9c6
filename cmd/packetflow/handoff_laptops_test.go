package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestAnotherLaptopTakesUpHandedOffRuns(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: heedful, Config: mayLeaveEffects})
	second := s.SecondLaptop()
	both := func(name string, act func(first, second scene)) {
		s.play(name, func(first scene) {
			other := first
			other.World = second.For(first.t)
			act(first, other)
		})
	}
	workflow(s.World, "edit", "allow_write = true\n"+shell("echo once >> ~/effects/log; echo more | tee -a greeting.txt")+
		then("wait")+shell(awaitGate+"; test ! -s ~/gate"))
	workflow(s.World, "later", shell(awaitGate)+then("ask")+`prompt = "Hello."`)
	workflow(second, "quick", shell("true"))
	both("its ids", idsWorkOnAnotherLaptop)
	both("stop", anotherLaptopStopsARunOnlyByName)
	both("say", aHandedOffJobIsSteeredFromEitherLaptop)
	both("keys", anotherLaptopSendsNoKeyUnasked)
	both("secrets", anotherLaptopSendsNoSecretUnasked)
	both("upgrades", anUpgradeDamagesNoRun)
}

func (s scene) listed(id string) api.RunSummary {
	s.t.Helper()
	runs := world.JSON[[]api.RunSummary](s.World, "workflows", "runs", "--computer", world.Computer)
	i := slices.IndexFunc(runs, func(run api.RunSummary) bool { return run.ID == id })
	if i < 0 {
		s.t.Fatalf("%s is not among %+v", id, runs)
	}
	return runs[i]
}

func idsWorkOnAnotherLaptop(first, second scene) {
	t := first.t
	first.Write(filepath.Join(first.Box.Home, "gate"), "fail")
	run := first.handOff("edit", "--sync")
	first.OK("controller", "stop")
	expect(t, second.Run("workflows", "show", run.ID), 2, "--computer NAME")
	if listed := second.listed(run.ID); listed.Status != api.Failed || listed.DrivenBy != world.Computer {
		t.Errorf("it is listed as %+v", listed)
	}
	expect(t, second.Run("workflows", "show", run.ID), 0, "failed")
	expect(t, second.Run("jobs", "logs", run.Jobs[0].ID), 0, "more")
	expect(t, second.Run("jobs", "show", run.Jobs[0].ID), 0, "tee -a")

	// The first laptop's files are not on the second.
	hidden := first.Repo + ".away"
	if err := os.Rename(first.Repo, hidden); err != nil {
		t.Fatal(err)
	}
	first.openGate()
	resumed := second.Run("workflows", "resume", run.ID)
	if err := os.Rename(hidden, first.Repo); err != nil {
		t.Fatal(err)
	}
	expect(t, resumed, 0)
	first.expectEffects("once\n")
	expect(t, second.Run("workflows", "diff", run.ID), 0, "+more")
	second.OK("workflows", "apply", run.ID)
	expectFile(t, filepath.Join(second.Repo, "greeting.txt"), "hello\nmore\n")
	first.expectStatus(first.run("show", run.ID), api.Completed)
	expect(t, second.Run("workflows", "prune", run.ID, "--yes"), 0, "removed")
	expect(t, first.Run("workflows", "resume", run.ID), 2, "was pruned")
}

func anotherLaptopStopsARunOnlyByName(first, second scene) {
	id := first.atTheGate("edit", "--sync")
	second.listed(id)
	second.OK("workflows", "stop", "all")
	second.OK("workflows", "prune", "--computer", world.Computer, "--yes", "--force")
	second.expectStatus(second.run("show", id), api.Running)
	first.openGate()
	second.expectStatus(second.run("attach", id), api.Completed)
	expect(first.t, first.Run("workflows", "diff", id), 0, "+more")

	_ = os.Remove(filepath.Join(first.Box.Home, "gate"))
	id = first.atTheGate("edit")
	second.listed(id)
	expect(first.t, second.Run("workflows", "stop", id), 0, "is cancelled")
	first.expectStatus(first.run("attach", id), api.Cancelled)
}

func anotherLaptopSendsNoKeyUnasked(first, second scene) {
	id := first.atTheGate("later", "--send-key")
	first.OK("controller", "stop")
	first.killDeputy()
	first.openGate()
	second.configure("[computers.gpu-box]\nsend_key = true")
	defer second.configure("")
	second.listed(id)
	second.Await(id, "the holdup", waitingOn(api.OnKey))
	expect(first.t, second.Run("workflows", "hand-off", id), 2, "--send-key")
	second.Run("workflows", "resume", id, "--detach")
	second.expectNotices(id, "waiting")
	second.OK("workflows", "hand-off", id, "--send-key")
	second.expectStatus(second.run("attach", id), api.Completed)
}

// upgrade gives the laptop an installation whose deputy differs, and is newer.
func (s scene) upgrade() {
	old := filepath.Dir(s.Binary)
	dir := filepath.Dir(useCopy(s.t, s.World, s.Binary, "\n"))
	if err := os.Symlink(filepath.Join(old, "packetflow-agent"), filepath.Join(dir, "packetflow-agent")); err != nil {
		s.t.Fatal(err)
	}
	s.Write(filepath.Join(dir, "packetflow-deputy"), readFile(s.t, old, "packetflow-deputy")+"\n")
}

func (s scene) deputyBuild() string {
	return world.JSON[api.ComputerStatus](s.World, "computers", "status", world.Computer).Deputy.Build
}

func anUpgradeDamagesNoRun(first, second scene) {
	t, old := first.t, first.deputyBuild()
	keyed := first.atTheGate("later", "--send-key")
	second.upgrade()
	defer second.Run("controller", "stop")
	expect(t, second.Run(onBox("quick", "--hand-off")...), 0, "holds another laptop's key")
	if now := second.deputyBuild(); now != old {
		t.Fatalf("the deputy %s was replaced by %s while it held a key", old, now)
	}
	first.OK("workflows", "stop", keyed)

	id := first.atTheGate("edit")
	second.handOff("quick")
	newer := second.deputyBuild()
	workflow(first.World, "quick", shell("true"))
	first.handOff("quick")
	if now := first.deputyBuild(); newer == old || now != newer {
		t.Errorf("the deputy was %s, then %s, and after the older laptop's run %s", old, newer, now)
	}
	first.openGate()
	first.expectStatus(first.run("attach", id), api.Completed)
	first.expectEffects("once\n")
	rig.Eventually(t, "the old deputy to go", func() bool {
		pid, argv := first.deputy()
		return pid != 0 && strings.HasSuffix(argv[0], newer)
	})
}
