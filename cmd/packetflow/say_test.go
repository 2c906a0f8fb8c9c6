package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// listenStep is a step whose model, if it is heedful, waits at the gate.
const listenStep = `prompt = "listen"`

// heedful is obedient, but for listenStep it waits at the gate, and then answers with all that the user has said since.
func heedful(r model.Request) model.Reply {
	if r.Prompt != "listen" {
		return obedient(r)
	}
	if r.Turn == 0 {
		return callsShell(awaitGate)
	}
	heard := []string{"heard"}
	for _, m := range r.Messages[1:] {
		if m.Role == jobs.RoleUser {
			heard = append(heard, m.Text)
		}
	}
	return model.Reply{Text: strings.Join(heard, "|")}
}

// listening starts a workflow on gpu-box, and returns it once a job is at the gate.
func listening(t *testing.T, w *world.World, args ...string) api.Run {
	t.Helper()
	_ = os.Remove(filepath.Join(w.Box.Home, "gate"))
	id := world.JSON[api.Run](w, onBox(append(args, "--detach")...)...).ID
	return w.Await(id, "a job at the gate", func(run api.Run) bool {
		return slices.ContainsFunc(run.Jobs, func(job api.Job) bool { return strings.HasPrefix(job.Doing, "shell") })
	})
}

func expectHeard(t *testing.T, w *world.World, run api.Run, want string) {
	t.Helper()
	openGateThere(w)
	if got := world.JSON[api.Run](w, "workflows", "attach", run.ID).Jobs[0].Summary; got != want {
		t.Errorf("the job answered %q, want %q", got, want)
	}
}

func TestARunningJobIsSteered(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Script: heedful, Proxy: true, Config: "[limits]\nconcurrent_jobs = 1\n"})
	workflow(w, "listen", listenStep)
	run := listening(t, w, "listen")
	job := run.Jobs[0].ID

	expect(t, w.Run("jobs", "say", job[:9], "first", "$(words)"), 0, "reads the message at its next turn")
	expect(t, pipeTo(w, "/jobs say "+job+" don't rush\n"), 0, "next turn")
	expect(t, w.Run("__complete", "jobs", "say", ""), 0, job)
	v := openWindow(t, w, "workflows")
	v.see("s say")
	v.press("s", "Say to listen")
	v.press("from the view"+terminal.Enter, "reads the message at its next turn")
	v.press("q")
	v.exits(0)

	// The same message is sent through a cut link, and again to the next controller.
	again := api.Remark{Job: job, Text: "once", ID: "say_once"}
	w.Link.CutAfter(1)
	for range 2 {
		if _, err := talkOn(t, w, "").Tell(t.Context(), again); err != nil {
			t.Fatal(err)
		}
		crashController(t, w)
	}
	takeLinkDown(w)
	rig.Eventually(t, "the link to be down", func() bool { return world.JSON[api.Run](w, "workflows", "show", run.ID).WaitingOn != "" })
	expect(t, w.Run("jobs", "say", job, "never"), 3, "was not sent")
	w.Link.Restore()
	told := world.JSON[api.Told](w, "jobs", "say", job, "--", "--last")

	queued := world.JSON[api.Run](w, onBox("listen", "--detach")...)
	queued = w.Await(queued.ID, "its job", func(run api.Run) bool { return len(run.Jobs) > 0 })
	expect(t, w.Run("jobs", "say", queued.Jobs[0].ID, "early"), 2, "has not started")
	w.OK("workflows", "stop", queued.ID)
	expect(t, w.Run("jobs", "say", run.ID, "all"), 2, "jobs list --run "+run.ID)
	expect(t, w.Run("jobs", "say", job, " "), 2, "empty")
	expect(t, w.Run("jobs", "say", job), 2, "missing TEXT")

	expectHeard(t, w, run, "heard|first $(words)|don't rush|from the view|once|--last")
	expect(t, w.Run("jobs", "logs", job), 0, "> don't rush\n")
	expect(t, w.Run("jobs", "logs", job, "--json"), 0, `"remark": "`+told.Remark+`"`)
	expect(t, w.Run("jobs", "say", job, "late"), 2, "has ended, and has not read")
	// A client that never heard the answer learns from the transcript that its message was read.
	again.Again = true
	if told, err := talkOn(t, w, "").Tell(t.Context(), again); err != nil || told.Status != jobs.Completed {
		t.Errorf("%+v, %v", told, err)
	}

	stopped := listening(t, w, "listen").Jobs[0].ID
	w.OK("jobs", "say", stopped, "too slow")
	w.OK("jobs", "stop", stopped)
	logs := w.OK("jobs", "logs", stopped).Stdout
	if !strings.Contains(logs, "before it read your message: too slow") || strings.Contains(logs, "> too") {
		t.Errorf("the transcript is:\n%s", logs)
	}
	workflow(w, "command", shell("true"))
	expect(t, w.Run("jobs", "say", world.JSON[api.Run](w, "workflows", "run", "command").Jobs[0].ID, "hi"), 2, "has no model")
}

func aHandedOffJobIsSteeredFromEitherLaptop(first, second scene) {
	t := first.t
	workflow(first.World, "listen", listenStep)
	run := listening(t, first.World, "listen", "--hand-off", "--send-key")
	first.OK("jobs", "say", run.Jobs[0].ID, "one")
	second.listed(run.ID)
	second.OK("jobs", "say", run.Jobs[0].ID, "two")
	expectHeard(t, first.World, run, "heard|one|two")
	expect(t, second.Run("jobs", "say", run.Jobs[0].ID, "three"), 2, "has ended")
}

// The job is steered before its hand-off, and after it.
func aJobInAnAllocationIsSteered(q queue) {
	workflow(q.World, "listen", listenStep)
	run := listening(q.t, q.World, "listen")
	q.OK("jobs", "say", run.Jobs[0].ID, "one")
	q.OK("workflows", "hand-off", run.ID, "--send-key")
	q.OK("jobs", "say", run.Jobs[0].ID, "two")
	expectHeard(q.t, q.World, run, "heard|one|two")
}
