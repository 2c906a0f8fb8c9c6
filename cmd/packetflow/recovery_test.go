package main

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestARunOutlivesItsControllerAndItsLink(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true, Config: mayLeaveEffects})
	log := effects(w)
	workflow(w, "slow",
		shell("echo one >> ~/effects/log")+then("two")+shell("echo before; "+awaitGate+"; echo two >> ~/effects/log; echo after"))
	follower := w.Start("workflows", "run", "--computer", "gpu-box", "slow")
	awaitGatekeeper(t, w)

	takeLinkDown(w)
	follower.Expect("reconnecting")
	crashController(t, w)
	openGateThere(w)
	rig.Eventually(t, "the command to go on alone", func() bool { return strings.Contains(readFile(t, log), "two") })
	w.Await("last", "the new controller to wait for the link", waitingOn(api.OnLink))
	w.Link.Restore()

	if got := follower.Wait(); got.Code != 0 || got.Stdout != "before\nafter\n" || readFile(t, log) != "one\ntwo\n" {
		t.Errorf("%v\neffects: %q", got, readFile(t, log))
	}
}

func TestAStoredReplyIsNotPaidForTwiceAndAMissingKeyIsAwaited(t *testing.T) {
	t.Parallel()
	var w *world.World
	w = world.New(t, world.Options{Proxy: true, Script: func(r model.Request) model.Reply {
		if r.Turn > 0 {
			return model.Reply{Text: r.Results[0].Text}
		}
		takeLinkDown(w) // the reply will be stored, and never arrive
		return callsTool("read_file", map[string]string{"path": "greeting.txt"})
	}})
	workflow(w, "read", `prompt = "Read it."`)
	w.OK("workflows", "run", "--computer", "gpu-box", "--detach", "read")
	w.Await("last", "the first reply", func(run api.Run) bool { return run.Stats.ModelRequests == 1 })
	w.OK("controller", "stop")
	w.Link.Restore()

	withKey := w.Env
	w.Env = append(withKey[:len(withKey):len(withKey)], world.KeyEnv+"=")
	if run := w.Await("last", "the run to miss its key", waitingOn(api.OnKey)); !strings.Contains(run.WaitingDetail, world.KeyEnv) {
		t.Errorf("it waits for %q", run.WaitingDetail)
	}
	w.Env = withKey
	run := world.JSON[api.Run](w, "workflows", "attach", "last")
	if !strings.Contains(string(run.Result), "hello") || len(w.Model.Requests()) != 2 || run.Stats.Tokens.Total != 220 {
		t.Errorf("%s after %d requests and %d tokens", run.Result, len(w.Model.Requests()), run.Stats.Tokens.Total)
	}
}

func TestARecoveredRunCallsTheServiceThatItStartedWith(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: obedient})
	other := model.Start(obedient)
	t.Cleanup(other.Close)
	workflow(w, "later", shell(awaitGate)+then("ask")+"provider = \"openai\"\nprompt = \"Hello.\"")
	w.Env = append(w.Env, "OPENAI_API_KEY="+world.Key, "OPENAI_BASE_URL="+strings.Replace(w.Model.URL, "//", "//me:secret@", 1))
	expect(t, w.Run("workflows", "run", "later"), 2, "must not hold a password")

	w.Env = append(w.Env, "OPENAI_BASE_URL="+w.Model.URL)
	w.OK("workflows", "run", "--detach", "later")
	crashController(t, w)
	// The shell that restarts it has another address, and a later one brings the run's key.
	own := w.Env
	w.Env = append(slices.Clone(own), "OPENAI_BASE_URL="+other.URL)
	w.OK("workflows", "runs")
	w.Env = own
	openGateHere(w)
	w.OK("workflows", "attach", "last")
	if own, strayed := len(w.Model.Requests()), len(other.Requests()); own != 1 || strayed != 0 {
		t.Errorf("%d requests went to the run's service, and %d to the other shell's", own, strayed)
	}
}

func TestAModelOnTheComputerGoesOnWithoutTheLaptop(t *testing.T) {
	t.Parallel()
	asleep := make(chan struct{})
	boxModel := model.Start(func(r model.Request) model.Reply {
		select {
		case <-asleep:
		case <-r.Context.Done():
		}
		if r.Turn < 3 {
			return callsShell("echo turn" + strings.Repeat("!", r.Turn) + " >> ~/effects/log")
		}
		return model.Reply{Text: "done"}
	})
	t.Cleanup(boxModel.Close)
	w := world.New(t, world.Options{Config: "default_model = \"box/m\"" + fromTheComputer(boxModel) + mayLeaveEffects})
	log := effects(w)
	workflow(w, "think", `prompt = "Think."`)
	w.OK("workflows", "run", "--computer", "gpu-box", "--detach", "think")
	rig.Eventually(t, "the first request", func() bool { return len(boxModel.Requests()) == 1 })
	crashController(t, w)
	close(asleep)
	rig.Eventually(t, "all four turns", func() bool { return len(boxModel.Requests()) == 4 })

	run := world.JSON[api.Run](w, "workflows", "attach", "last")
	if string(run.Result) != `"done"` || run.Stats.Tokens.Total != 440 || run.Stats.Tools.ByName["shell"] != 3 ||
		readFile(t, log) != "turn\nturn!\nturn!!\n" {
		t.Errorf("%s, %+v, effects %q", run.Result, run.Stats, readFile(t, log))
	}
}

func TestAStopWhileOfflineIsDeliveredByALaterController(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	follower, _ := gated(t, w, w.Start)
	follower.Signal(syscall.SIGHUP)
	follower.Wait()
	takeLinkDown(w)
	expect(t, w.Run("workflows", "stop", "last"), 3, "pending")
	crashController(t, w)
	if run := w.Await("last", "the link", waitingOn(api.OnLink)); run.Status != api.Running || !run.StopRequested || gatekeepers(w) == 0 {
		t.Errorf("the stop was claimed early: %+v", run.RunSummary)
	}
	w.Link.Restore()
	expectRun(t, world.JSON[api.Run](w, "workflows", "attach", "last"), api.Cancelled, "work 1 cancelled", "")
	if gatekeepers(w) > 0 {
		t.Error("the command outlived its stop")
	}
	if step := world.JSON[api.Run](w, "workflows", "show", "last").Steps[0]; step.Status != jobs.Cancelled || step.Attempts != 1 {
		t.Errorf("the step that was running: %+v", step)
	}
}

func TestAbandonEndsARunAtOnceAndItsJobsOnceTheComputerIsBack(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	follower, _ := gated(t, w, w.Start)
	takeLinkDown(w)
	w.OK("workflows", "stop", "last", "--abandon")
	expect(t, follower.Wait(), 130)
	expectRun(t, world.JSON[api.Run](w, "workflows", "last"), api.Cancelled, "work 1 lost", "")
	w.Link.Restore()
	rig.Eventually(t, "the command to be cancelled", func() bool { return gatekeepers(w) == 0 })
}

func TestADeadAgentLosesItsJobsAndResumeRepeatsOnlyThose(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Config: mayLeaveEffects})
	log := effects(w)
	workflow(w, "pair", "mode = \"parallel\"\nfan_out = [\"quick\", \"slow\"]\n"+
		shell("[ {{.item}} = quick ] || setsid -w "+awaitGate+"; echo {{.item}} >> ~/effects/log"))
	w.OK("workflows", "run", "--computer", "gpu-box", "--detach", "pair")
	w.Await("last", "one job to end", func(run api.Run) bool { return run.Stats.Agents.Completed == 1 && gatekeepers(w) > 0 })
	crashAgentThere(t, w)

	expectRun(t, world.JSON[api.Run](w, "workflows", "attach", "last"), api.Paused, "work 1 completed, work 1 lost", "died")
	rig.Eventually(t, "the lost job's processes to end", func() bool { return gatekeepers(w) == 0 })
	openGateThere(w)
	expectRun(t, world.JSON[api.Run](w, "workflows", "resume", "last"), api.Completed, "work 1 completed, work 1 lost, work 2 completed",
		"")
	if got := readFile(t, log); got != "quick\nslow\n" {
		t.Errorf("effects: %q", got)
	}
}

func TestAFailureStandsThroughARestart(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Config: mayLeaveEffects})
	log := effects(w)
	workflow(w, "onward", shell("echo once >> ~/effects/log; false")+then("wait")+shell(awaitGate))
	path := filepath.Join(w.Repo, ".packetcode/workflows/onward.toml")
	w.Write(path, strings.Replace(readFile(t, path), "[[phases]]\n", "[[phases]]\ncontinue_on_error = true\n", 1))
	w.OK("workflows", "run", "--computer", "gpu-box", "--detach", "onward")
	awaitGatekeeper(t, w)
	crashController(t, w)
	openGateThere(w)
	expectRun(t, world.JSON[api.Run](w, "workflows", "attach", "last"), api.Failed, "work 1 failed, work 1 completed", "onward")
	if got := readFile(t, log); got != "once\n" {
		t.Errorf("effects: %q", got)
	}
}

func TestResumeRefusesAComputerThatHasChanged(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	workflow(w, "no", shell("false"))
	expect(t, w.Run("workflows", "run", "--computer", "gpu-box", "no"), 1)
	box := world.JSON[[]api.Computer](w, "computers", "list")[0]
	w.OK("computers", "remove", "gpu-box")
	w.Write(w.SSHConfig, readFile(t, w.SSHConfig)+"Port "+strings.TrimPrefix(w.Box.Addr(), w.Box.Host+":")+"\n")
	w.OK("computers", "add", "gpu-box", box.User+"@"+box.Host, "--state-dir", "~/elsewhere", "--root", w.Root,
		"--identity", box.Identity, "--fingerprint", box.Fingerprint, "--ssh-config", w.SSHConfig)
	expect(t, w.Run("workflows", "resume", "last"), 3, "no longer the computer")
}

func TestANewerBuildTakesOverWithoutKillingWork(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	workflow(w, "wait", shell(awaitGate+"; echo through"))
	here := w.Start("workflows", "run", "wait")
	there := w.Start("workflows", "run", "--computer", "gpu-box", "wait")
	rig.Eventually(t, "both commands", func() bool { return gatekeepers(w) == 2 })
	oldController := world.JSON[api.Controller](w, "controller", "status").PID
	oldAgent := world.JSON[api.ComputerStatus](w, "computers", "status", "gpu-box").Agent

	// The same programs with a byte added are another build, and a later one.
	newer := t.TempDir()
	for _, name := range []string{"packetflow", "packetflow-agent"} {
		writeProgram(t, filepath.Join(newer, name), readFile(t, filepath.Dir(w.Binary), name)+"\n")
	}
	w.Binary = filepath.Join(newer, "packetflow")
	newAgent := world.JSON[api.ComputerStatus](w, "computers", "status", "gpu-box").Agent
	if pid := world.JSON[api.Controller](w, "controller", "status").PID; pid == oldController || newAgent.Build == oldAgent.Build {
		t.Fatalf("controller %d and agent %s were not replaced", pid, newAgent.Build)
	}

	openGateHere(w)
	openGateThere(w)
	for _, follower := range []*world.Process{here, there} {
		if got := follower.Wait(); got.Code != 0 || got.Stdout != "through\n" {
			t.Error(got)
		}
	}
}

func TestAFloodAndAStalledClientHoldNothingUp(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	workflow(w, "flood", shell("yes 0123456789abcdef | head -c 1000000000; echo the end; "+awaitGate))
	w.OK("workflows", "run", "--computer", "gpu-box", "--detach", "flood")
	flood := w.Await("last", "the flood", func(run api.Run) bool { return len(run.Jobs) == 1 && run.Jobs[0].Doing != "" })
	stalled := w.Command("jobs", "logs", "--follow", flood.Jobs[0].ID)
	output, err := stalled.StdoutPipe()
	if err != nil || stalled.Start() != nil {
		t.Fatal("cannot follow the job", err)
	}
	defer func() { _, _ = stalled.Process.Kill(), stalled.Wait() }()
	if _, err := bufio.NewReader(output).ReadByte(); err != nil {
		t.Fatal(err)
	}

	workflow(w, "other", shell("echo unhindered"))
	expect(t, w.Run("workflows", "run", "--computer", "gpu-box", "other"), 0, "unhindered")
	for limit := time.Now().Add(5 * time.Minute); gatekeepers(w) == 0 && time.Now().Before(limit); {
		time.Sleep(100 * time.Millisecond)
	}
	w.OK("workflows", "stop", flood.ID)
	summary := world.JSON[api.Run](w, "workflows", flood.ID).Jobs[0].Summary
	if len(summary) > jobs.MaxSummary || !strings.HasSuffix(summary, "the end\n") || !strings.Contains(summary, "left out") {
		t.Errorf("the summary has %d bytes, and ends %q", len(summary), summary[max(len(summary)-40, 0):])
	}
	agent := world.JSON[api.ComputerStatus](w, "computers", "status", "gpu-box").Agent.PID
	for _, pid := range []int{agent, world.JSON[api.Controller](w, "controller", "status").PID} {
		if peak := peakMemory(t, pid); peak > 200<<20 {
			t.Errorf("%s held %d MiB", w.Processes()[pid], peak>>20)
		}
	}
}

// peakMemory is the most that a process has had resident, where Linux tells.
func peakMemory(t *testing.T, pid int) (bytes int) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Skip("there is no /proc to read memory from")
	}
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	if _, err := fmt.Sscan(rest, &bytes); err != nil {
		t.Fatal(err)
	}
	return bytes << 10
}
