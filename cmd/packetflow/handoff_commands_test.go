package main

import (
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestTheSameCommandsServeAHandedOffRun(t *testing.T) {
	t.Parallel()
	s := newScene(t, world.Options{Script: obedient, Config: mayLeaveEffects})
	workflow(s.World, "wait", shell("echo begun; "+awaitGate+"; echo through"))
	s.play("mistakes", mistakesInHandingOffAreRefused)
	s.play("settings", settingsHandRunsOff)
	s.play("stop", handedOffRunsAndJobsStop)
	s.play("with the link down", aHandedOffRunIsShownAndStoppedOffline)
	s.play("abandon", aHandedOffRunIsAbandoned)
	s.play("resume, diff, apply and prune", aHandedOffChangeComesHome)
	s.play("reuse", resultsAreReusedInBothDirections)
	s.play("permission", aHandedOffRunAsksForPermission)
}

func mistakesInHandingOffAreRefused(s scene) {
	expect(s.t, s.Run("workflows", "run", "--hand-off", "wait"), 2, "--computer")
	expect(s.t, s.Run(onBox("--send-key", "wait")...), 2, "--hand-off")
	expect(s.t, s.Run(onBox("--hand-off=perhaps", "wait")...), 2, "true or false")
	expect(s.t, s.Run("workflows", "hand-off", "wf_nosuchrun"), 2, "no run")

	workflow(s.World, "fails", shell("false"))
	home := s.Run(onBox("fails")...)
	if n := strings.Count(home.Stderr, "workflows hand-off"); n != 1 {
		s.t.Errorf("a run that waits for the laptop said so %d times: %v", n, home)
	}
	expect(s.t, s.Run("workflows", "hand-off", "last"), 2, "--hand-off")
	if pid, _ := s.deputy(); pid != 0 || world.JSON[api.ComputerStatus](s.World, "computers", "status", world.Computer).Deputy != nil {
		s.t.Error("a user who has handed nothing off got a deputy")
	}
	expect(s.t, s.Run("workflows", "resume", "last", "--hand-off"), 1, "uploading the deputy")
	expect(s.t, s.Run("workflows", "resume", "last", "--hand-off=false"), 2, "stays with gpu-box")
}

func settingsHandRunsOff(s scene) {
	workflow(s.World, "ask", `prompt = "Hello."`)
	s.configure("[computers.gpu-box]\nhand_off = true")
	expect(s.t, s.Run(onBox("ask")...), 2, "--send-key", "--hand-off=false")
	s.configure("[computers.gpu-box]\nhand_off = true\nsend_key = true")
	expect(s.t, s.Run(onBox("ask", "--send-key=false")...), 2, "--send-key")
	for driver, args := range map[string][]string{world.Computer: onBox("ask"), "local": onBox("ask", "--hand-off=false")} {
		if run := world.JSON[api.Run](s.World, args...); run.Status != api.Completed || run.DrivenBy != driver {
			s.t.Errorf("after %q the run is %s, and driven by %s", args, run.Status, run.DrivenBy)
		}
	}
	s.OK("workflows", "run", "ask")
}

func handedOffRunsAndJobsStop(s scene) {
	id := s.atTheGate("wait")
	job := s.Await(id, "the job", func(run api.Run) bool { return len(run.Jobs) == 1 }).Jobs[0].ID
	expect(s.t, s.Run("workflows", "hand-off", id), 0, "safe to shut")
	expect(s.t, s.Run("jobs", "show", job), 0, "echo begun")
	expect(s.t, s.Run("jobs", "list", "--run", id), 0, job)
	tail := s.Start("jobs", "logs", "--follow", job)
	tail.Expect("begun\n")
	expect(s.t, s.Run("jobs", "stop", job), 0, "cancelled")
	tail.Wait()
	s.expectStatus(s.run("attach", id), api.Failed)

	follower := s.Start("workflows", "resume", id)
	awaitGatekeeper(s.t, s.World)
	expect(s.t, s.Run("workflows", "stop", id), 0, "is cancelled")
	if left := gatekeepers(s.World); left > 0 {
		s.t.Errorf("%d of the job's processes outlived the stop", left)
	}
	expect(s.t, follower.Wait(), 130)
	expect(s.t, s.Run("workflows", "resume", id), 2, "final")

	follower = s.Terminal(onBox("wait", "--hand-off")...)
	awaitGatekeeper(s.t, s.World)
	follower.Type("\x03")
	expect(s.t, follower.Wait(), 130)
	s.expectStatus(s.run("show", "last"), api.Cancelled)
}

func aHandedOffRunIsShownAndStoppedOffline(s scene) {
	id := s.atTheGate("wait")
	job := s.Await(id, "the job", func(run api.Run) bool { return len(run.Jobs) == 1 }).Jobs[0].ID
	rig.Eventually(s.t, "its output", func() bool { return strings.Contains(s.OK("jobs", "logs", job).Stdout, "begun\n") })
	takeLinkDown(s.World)
	run := s.Await(id, "the link to be missed", waitingOn(api.OnLink))
	if run.Seen.IsZero() || run.Status != api.Running {
		s.t.Errorf("offline, the run is %+v", run.RunSummary)
	}
	expect(s.t, s.Run("workflows", "runs"), 0, id, "last seen")
	expect(s.t, s.Run("jobs", "show", job), 0, job)
	expect(s.t, s.Run("jobs", "logs", job), 3, "begun")
	expect(s.t, s.Run("jobs", "stop", job), 3, "cannot be reached")
	expect(s.t, s.Run("workflows", "hand-off", id), 3)
	expect(s.t, s.Run("workflows", "diff", id), 3)

	// The stop waits for the link, in the next controller too.
	expect(s.t, s.Run("workflows", "stop", id), 3)
	crashController(s.t, s.World)
	s.Link.Restore()
	s.expectStatus(s.run("attach", id), api.Cancelled)
	s.expectNotices(id, "cancelled")
}

func aHandedOffRunIsAbandoned(s scene) {
	id := s.atTheGate("wait")
	s.Await(id, "the job", func(run api.Run) bool { return len(run.Jobs) == 1 })
	takeLinkDown(s.World)
	s.OK("workflows", "stop", id, "--abandon")
	if run := s.run("show", id); run.Status != api.Cancelled || run.Jobs[0].Status != jobs.Lost {
		s.t.Errorf("the run is %s with %+v", run.Status, run.Jobs)
	}
	crashController(s.t, s.World)
	s.Link.Restore()
	// The next controller delivers it with its first hand-off.
	workflow(s.World, "quick", shell("true"))
	s.handOff("quick")
	rig.Eventually(s.t, "the job to be stopped", func() bool { return gatekeepers(s.World) == 0 })
}

func aHandedOffChangeComesHome(s scene) {
	workflow(s.World, "edit", "allow_write = true\n"+shell("echo once >> ~/effects/log; echo more >> greeting.txt")+
		then("check")+shell("test -e ~/gate"))
	spared := s.handOff("edit").ID
	effects(s.World)
	run := s.handOff("edit", "--sync")
	s.expectStatus(run, api.Failed)
	takeLinkDown(s.World)
	for _, verb := range []string{"resume", "diff", "apply", "prune"} {
		expect(s.t, s.Run("workflows", verb, run.ID), 3, world.Computer)
	}
	s.Link.Restore()
	s.openGate()
	s.expectStatus(s.run("resume", run.ID), api.Completed)
	s.expectEffects("once\n")
	expect(s.t, s.Run("workflows", "diff", run.ID), 0, "+more")
	expect(s.t, s.Run("workflows", "apply", run.ID), 0, "greeting.txt")
	s.Git(s.Repo, "checkout", "HEAD", "greeting.txt")

	pruned := s.OK("workflows", "prune", run.ID, "--yes")
	if !strings.Contains(pruned.Stdout, "removed") || strings.Contains(pruned.Stdout, spared) {
		s.t.Errorf("the prune of one run gave %v", pruned)
	}
	expect(s.t, s.Run("workflows", "resume", run.ID), 2, "was pruned")
	expect(s.t, s.Run("workflows", "diff", spared), 0, "+more")
}

func resultsAreReusedInBothDirections(s scene) {
	workflow(s.World, "costly", "allow_write = true\n"+shell("echo once >> ~/effects/log; echo made | tee made.txt"))
	earlier := world.JSON[api.Run](s.World, onBox("costly")...)
	for _, flag := range []string{"--hand-off", "--hand-off", "--hand-off=false"} {
		earlier = world.JSON[api.Run](s.World, onBox("costly", flag, "--reuse", earlier.ID)...)
		expectResult(s.t, earlier, `"made\n"`)
		expect(s.t, s.Run("jobs", "logs", earlier.Jobs[0].ID), 0, "made")
		expect(s.t, s.Run("workflows", "diff", earlier.ID), 0, "+made")
	}
	s.expectEffects("once\n")

	// The laptop has never seen this one's end, nor its transcript.
	id := s.atTheGate("wait")
	open := shutLaptop(s.t, s.World)
	s.openGate()
	s.expectNotices(id, "completed")
	open()
	run := world.JSON[api.Run](s.World, onBox("wait", "--reuse", id)...)
	if run.Stats.Agents.Cached != 1 {
		s.t.Errorf("the reuse has %+v", run.Stats.Agents)
	}
	expect(s.t, s.Run("jobs", "logs", run.Jobs[0].ID), 0, "through")
}

func aHandedOffRunAsksForPermission(s scene) {
	s.config += "shell = \"ask\"\n"
	s.configure("")
	workflow(s.World, "asks", `prompt = 'call shell {"command": "echo $((6 * 7))-ran"}'`)
	id := s.handOff("asks", "--send-key", "--detach").ID
	open := shutLaptop(s.t, s.World)
	if notice := s.expectNotices(id, "waiting"); notice.Get("run.waiting_on").Str != "permission" || strings.Contains(notice.Raw, "echo") {
		s.t.Errorf("the notice is %s", notice)
	}
	open()
	person := s.Terminal("workflows", "attach", id)
	person.Expect("Allow it? [y/N]")
	person.Type("y\r")
	expect(s.t, person.Wait(), 0, "42-ran")

	s.config += "ask_timeout = \"50ms\"\n"
	s.configure("")
	if asked := s.handOff("asks", "--send-key").Stats.Permissions; asked.Denials != 1 {
		s.t.Errorf("with ask_timeout and nobody there: %+v", asked)
	}
}
