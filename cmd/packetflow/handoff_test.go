package main

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// A run that is handed off finishes with the laptop off.

func TestAHandedOffRunFinishesWithTheLaptopOff(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Proxy: true, Script: obedient, Config: mayLeaveEffects})
	log := effects(w)
	workflow(w, "night", shell(awaitGate)+then("ask")+"prompt = \"Hello.\""+
		then("write")+"allow_write = true\n"+shell("echo $PACKETFLOW_ATTEMPT >> greeting.txt")+
		judgedBy("shell", "sh", "grep -q 2 greeting.txt", 1)+
		then("last")+shell("echo done >> ~/effects/log"))
	start := []string{"workflows", "run", "--computer", world.Computer, "--sync", "--hand-off", "--detach", "night"}
	expect(t, w.Run(start...), 2, world.KeyEnv, "--send-key")
	expect(t, w.Run(append(start, "--send-key")...), 0, "safe to shut")

	open := shutLaptop(t, w)
	openGateThere(w)
	rig.Eventually(t, "the last step", func() bool { return readFile(t, log) == "done\n" })
	expect(t, w.Run("workflows", "show", "last"), 0, "as last seen")

	open()
	run := world.JSON[api.Run](w, "workflows", "attach", "last")
	if run.Status != api.Completed || run.DrivenBy != world.Computer || len(run.Jobs) != 7 {
		t.Fatalf("%+v", run)
	}
	w.OK("workflows", "apply", "last")
	if got := readFile(t, w.Repo, "greeting.txt"); got != "hello\n2\n" {
		t.Errorf("the checkout has %q", got)
	}
	expect(t, w.Run("jobs", "logs", run.Jobs[1].ID), 0, "You said: Hello.")
	expect(t, w.Run("workflows", "prune", "last", "--yes", "--force"), 0, "removed")

	shutLaptop(t, w)
	expect(t, w.Run("workflows", "show", "last"), 0, "completed", "as last seen")
	expect(t, w.Run("jobs", "logs", run.Jobs[1].ID), 0, "You said: Hello.")
}

func TestARunUnderWayIsHandedOffWithNothingRepeated(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Deputy: true, Proxy: true, Config: mayLeaveEffects})
	log := effects(w)
	workflow(w, "inner", shell("echo inner >> ~/effects/log"))
	saveScript(w, "night", "log('begun'); await sh('echo one >> ~/effects/log'); await sh(`echo two >> ~/effects/log; "+awaitGate+"`);"+
		"await workflow('inner'); log('ended'); return 'done'")
	follower := w.Start("workflows", "run", "--computer", world.Computer, "night")
	follower.Expect("workflows hand-off")
	awaitGatekeeper(t, w)
	expect(t, w.Run("workflows", "hand-off", "last"), 0, "safe to shut")
	follower.Expect("safe to shut")

	openGateThere(w)
	followed := follower.Wait()
	expect(t, followed, 0, "ended")
	if got := readFile(t, log); got != "one\ntwo\ninner\n" || strings.Count(followed.Stderr, "begun") != 1 {
		t.Errorf("the effects are %q, and the follower printed:\n%s", got, followed.Stderr)
	}
}
