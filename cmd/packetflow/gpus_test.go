package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// standInSMI knows two made-up devices, of which somebody else uses the first.
const standInSMI = `#!/bin/sh
case $1 in
-L) echo 'GPU 0: Made Up (UUID: GPU-aaaa)'; echo 'GPU 1: Made Up (UUID: GPU-bbbb)' ;;
--query-gpu=uuid*) echo 'GPU-aaaa, 9000, 16000, 80'; echo 'GPU-bbbb, 3, 16000, 0' ;;
*) echo 550.1 ;;
esac
`

// exclusively fails if another job is using the same device. It keeps that until the gate opens.
const exclusively = `echo {{.item}} >>~/effects/log && mkdir ~/effects/"$CUDA_VISIBLE_DEVICES" && ` + awaitGate +
	` && sleep 0.1 && rmdir ~/effects/"$CUDA_VISIBLE_DEVICES" && echo "$CUDA_VISIBLE_DEVICES"`

// gpuWorld has a gpu-box with two devices and three slots.
func gpuWorld(t *testing.T, opts world.Options) *world.World {
	opts.Config = mayLeaveEffects + "[computers.gpu-box]\nconcurrent_jobs = 3\nenv = { PATH = \"$HOME/bin:$PATH\" }\n"
	w := world.New(t, opts)
	writeProgram(t, filepath.Join(w.Box.Home, "bin", "nvidia-smi"), standInSMI)
	return w
}

func awaitGPUQueue(w *world.World, ref string, length int) api.Run {
	return w.Await(ref, "jobs to wait for GPUs", func(run api.Run) bool {
		return len(slices.DeleteFunc(slices.Clone(run.Jobs), func(job api.Job) bool { return job.WaitingFor == "" })) == length
	})
}

func TestFiveJobsShareTwoGPUs(t *testing.T) {
	t.Parallel()
	w := gpuWorld(t, world.Options{})
	log := effects(w)
	check := judgedBy("shell", "sh", `[ "$CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER" = "0,1 PCI_BUS_ID" ]`, 0)
	workflow(w, "sweep", "gpus = 1\nmode = 'parallel'\nfan_out = ['a', 'b', 'c', 'd', 'e']\n"+shell(exclusively)+
		strings.Replace(check, "model =", "gpus = 2\nmodel =", 1))
	workflow(w, "plain", shell(`echo "${CUDA_VISIBLE_DEVICES-all}"`))
	workflow(w, "greedy", "gpus = 3\n"+shell("true"))
	expect(t, w.Run(onBox("greedy")...), 2, `step "greedy" has gpus = 3, and a job on gpu-box can have 2 (found by nvidia-smi)`)
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) > 0 {
		t.Fatalf("a refused run was started: %+v", runs)
	}

	sweep := w.Start(onBox("sweep")...)
	sweep.Expect("sweep: e · waiting for 1 GPU: 2 of 2 in use, 2 jobs ahead")
	run := awaitGPUQueue(w, "last", 3)
	first, last := run.Jobs[0], run.Jobs[4]
	if !slices.Equal(first.GPUs, []string{"1"}) || first.Node == "" || last.Status != jobs.Queued || run.Stats.Agents.Queued != 3 {
		t.Errorf("want the idle device taken first, and three jobs queued: %+v", run)
	}
	expect(t, w.Run("jobs", "list", "--run", run.ID), 0, "running · GPU 1", "queued · waiting for 1 GPU")
	expect(t, w.Run("computers", "status", world.Computer), 0, "2, 2 leased", `leased to "sweep: a"`, "Waiting for GPUs", last.ID)
	expect(t, w.Run(onBox("survey")...), 0,
		`0: Made Up, 9000 of 16000 MiB in use, 80% busy, leased to "sweep: b"`, "jobs waiting: 3", "driver 550.1")

	// The next controller finds them waiting too, and has the third slot for a job that needs no GPU.
	crashController(t, w)
	if sees := w.OK(onBox("plain")...).Stdout; sees != "all\n" {
		t.Errorf("a job without gpus sees %q", sees)
	}
	expect(t, w.Run("jobs", "logs", last.ID), 0, "waiting for 1 GPU")
	openGateThere(w)
	run = w.Await(run.ID, "the end", func(run api.Run) bool { return run.Status != api.Running })
	if run.Status != api.Completed || !slices.Equal(run.Jobs[5].GPUs, []string{"0", "1"}) {
		t.Fatalf("%+v", run)
	}
	for _, job := range run.Jobs[:5] {
		if !slices.Equal(job.GPUs, strings.Fields(job.Summary)) || job.WaitingFor != "" {
			t.Errorf("it saw other devices than it was given: %+v", job)
		}
	}
	if began := strings.Fields(readFile(t, log)); len(began) != 5 {
		t.Errorf("the jobs that began: %q", began)
	}
}

func TestGPUsComeBackHoweverAJobEnds(t *testing.T) {
	t.Parallel()
	w := gpuWorld(t, world.Options{Deputy: true})
	workflow(w, "hog", "gpus = 2\n"+shell("echo holding; sleep 600"))
	hog := func() api.Run {
		w.OK(onBox("hog", "--detach")...)
		return w.Await("last", "the hog", func(run api.Run) bool { return len(run.Jobs) == 1 && run.Jobs[0].Doing == "holding" })
	}
	holder := hog()

	// A script that pauses leaves the queue, and its resume makes the call again.
	const pair = `return await parallel([() => sh("echo one", { gpus: 1 }), () => verify("true", { gpus: %d })])`
	saveScript(w, "greedy", fmt.Sprintf(pair, 3))
	expect(t, w.Run(onBox("greedy")...), 1, "it needs 3 GPUs, and the computer has 2")
	greedy := world.JSON[api.Run](w, "workflows", "show", "last")
	if status := world.JSON[api.ComputerStatus](w, "computers", "status", world.Computer); greedy.Status != api.Paused ||
		len(status.GPUs.Waiting) > 0 || status.GPUs.Devices[0].Holder.Run != holder.ID {
		t.Fatalf("the run is %+v, and the GPUs %+v", greedy, status.GPUs)
	}
	saveScript(w, "greedy", fmt.Sprintf(pair, 2))
	w.OK("workflows", "resume", greedy.ID, "--detach")
	awaitGPUQueue(w, greedy.ID, 2)
	w.OK("workflows", "stop", holder.ID)
	if run := w.Await(greedy.ID, "the end", func(run api.Run) bool { return run.Status != api.Running }); run.Status != api.Completed {
		t.Fatalf("%+v", run)
	}

	// Another laptop, with an agent of its own that knows a device by its UUID, outlives the holder's agent.
	hog()
	other := w.SecondLaptop()
	computer := world.JSON[api.ComputerStatus](w, "computers", "status", world.Computer)
	other.OK("computers", "add", "twin", w.Box.User+"@"+w.Box.Host, "--port", strconv.Itoa(w.Box.Port), "--root", w.Root,
		"--identity", w.Box.Identity, "--fingerprint", w.Box.Fingerprint, "--ssh-config", w.SSHConfig, "--state-dir", "~/twin")
	other.Write(filepath.Join(other.State, "config.toml"),
		"[computers.twin]\nenv = { PATH = \"$HOME/bin:$PATH\", CUDA_VISIBLE_DEVICES = \"GPU-bb\" }\n")
	workflow(other, "next", "gpus = 1\nallow_write = true\nenv = { CUDA_VISIBLE_DEVICES = '0,1' }\n"+shell("echo $CUDA_VISIBLE_DEVICES"))
	next := other.Start("workflows", "run", "--computer", "twin", "--hand-off", "next")
	next.Expect("waiting for 1 GPU: 1 of 1 in use")
	killAndWait(t, w, computer.Agent.PID, syscall.SIGKILL)
	if result := next.Wait(); result.Code != 0 || result.Stdout != "GPU-bb\n" {
		t.Error(result)
	}
}

func TestAModelWaitsForItsGPUAndGoesOnWithOne(t *testing.T) {
	t.Parallel()
	w := gpuWorld(t, world.Options{Script: obedientAgain})
	workflow(w, "hog", "gpus = 2\n"+shell(`echo "$PACKETFLOW_GPU_REPORT" | grep -c 'leased to'; `+awaitGate))
	w.OK(onBox("hog", "--detach")...)
	awaitDoing(w, "2")

	const look = `call shell {"command": "echo sees $CUDA_VISIBLE_DEVICES $CUDA_DEVICE_ORDER ` +
		`${GPU_DEVICE_ORDINAL-none} $TPU_VISIBLE_DEVICES"}`
	const env = "env = { CUDA_DEVICE_ORDER = 'FASTEST_FIRST', GPU_DEVICE_ORDINAL = '0', TPU_VISIBLE_DEVICES = '3' }\n"
	const sees = "sees 1 PCI_BUS_ID none 3"
	workflow(w, "tune", "gpus = 1\n"+env+"prompt = '"+look+"'")
	w.OK(onBox("tune", "--detach")...)
	run := awaitGPUQueue(w, "last", 1)
	expect(t, w.Run("jobs", "say", run.Jobs[0].ID, "hurry"), 2, "has not started")
	expect(t, w.Run("jobs", "shell", run.Jobs[0].ID, "true"), 2, "has not started")
	v := openWindow(t, w, "workflows")
	v.see("tune")
	v.press(terminal.Enter, "› tune", "waiting for 1 GPU: 2 of 2 in use")
	v.press("G"+terminal.Enter, "› tune › tune", "waiting for 1 GPU")
	if asked := w.Model.Requests(); len(asked) > 0 {
		t.Errorf("the model was asked before its job had a GPU: %+v", asked)
	}

	openGateThere(w)
	expect(t, w.Run("workflows", "attach", run.ID), 0, sees)
	if told := w.Model.Requests()[0].Body; !strings.Contains(string(told), "This job has 1 of the computer's GPUs") {
		t.Errorf("the model was told %s", told)
	}
	next := world.JSON[api.Run](w, "workflows", "continue", run.ID, "Look again.")
	if job := next.Jobs[0]; !slices.Equal(job.GPUs, []string{"1"}) || !strings.Contains(job.Summary, sees) {
		t.Errorf("the follow-up is %+v", job)
	}
}
