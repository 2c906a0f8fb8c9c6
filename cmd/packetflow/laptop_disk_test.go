package main

// The laptop can fail too: its disk fills up, or its state is damaged.

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// pourSize is more than the pages that state.db has to spare.
const pourSize = 300_000

// pouring notes its start, prints pourSize bytes once ~/pour exists, and then waits for the gate.
const pouring = `echo begun >> ~/effects/log; until [ -e ~/pour ]; do sleep 0.05; done; yes | head -c 300000; ` + awaitGate

// fillDuringACommand starts a run, and returns once a full disk has held it up.
func fillDuringACommand(t *testing.T) (w *world.World, follower *world.Process, log string) {
	t.Helper()
	w = world.New(t, world.Options{SmallDisk: true, Config: mayLeaveEffects})
	log = effects(w)
	workflow(w, "pour", shell(pouring)+then("next")+shell("echo next >> ~/effects/log"))
	follower = w.Start("workflows", "run", "--computer", world.Computer, "pour")
	rig.Eventually(t, "the command", func() bool { return readFile(t, log) != "" })
	follower.Expect("started")
	w.Disk.Fill()
	w.Write(filepath.Join(w.Box.Home, "pour"), "")
	awaitHoldup(w)
	expectWaiting(t, w, api.OnDisk)
	awaitGatekeeper(t, w)
	return w, follower, log
}

func expectPouredOnce(t *testing.T, w *world.World, log string) {
	t.Helper()
	run := world.JSON[api.Run](w, "workflows", "attach", "last")
	expectRun(t, run, api.Completed, "work 1 completed, work 1 completed", "")
	if got := readFile(t, log); got != "begun\nnext\n" {
		t.Errorf("effects: %q", got)
	}
	if output := wholeTranscript(t, w, run.Jobs[0]); len(output) != pourSize {
		t.Errorf("the transcript has %d bytes of output", len(output))
	}
}

// wholeTranscript checks that a job's events have no gap and end in its result, and returns their output.
func wholeTranscript(t *testing.T, w *world.World, job api.Job) string {
	t.Helper()
	events := world.JSON[struct{ Events []jobs.Event }](w, "jobs", "logs", job.ID).Events
	var output strings.Builder
	for i, e := range events {
		if e.Seq != uint64(i+1) || (e.Result != nil) != (i == len(events)-1) {
			t.Fatalf("event %d of %d of %s (%s, %s) is %+v", i+1, len(events), job.ID, job.Label, job.Status, e)
		}
		if e.Kind == jobs.EventOutput {
			output.WriteString(e.Text)
		}
	}
	if job.Status == jobs.Completed && len(events) < 2 {
		t.Fatalf("%s (%s) completed with %d events", job.ID, job.Label, len(events))
	}
	return output.String()
}

func TestARunWaitsOutAFullDisk(t *testing.T) {
	t.Parallel()
	w, follower, log := fillDuringACommand(t)
	follower.Expect("disk")
	if why := world.JSON[api.Run](w, "workflows", "show", "last").WaitingDetail; !strings.Contains(why, w.Home) {
		t.Errorf("it does not say which disk: %q", why)
	}
	expect(t, w.Run("workflows", "runs"), 0, "disk")

	workflow(w, "refused", shell("echo refused >> ~/effects/log"))
	expect(t, w.Run("workflows", "run", "--computer", world.Computer, "refused"), 1, "disk")
	if runs := world.JSON[[]api.RunSummary](w, "workflows", "runs"); len(runs) != 1 {
		t.Errorf("the refused run is listed: %+v", runs)
	}

	// The command even ends meanwhile. No command prompts the run to go on.
	openGateThere(w)
	rig.Eventually(t, "the command to end", func() bool { return gatekeepers(w) == 0 })
	expectWaiting(t, w, api.OnDisk)
	w.Disk.Free()
	expect(t, follower.Wait(), 0)
	expectPouredOnce(t, w, log)
}

func TestARunWaitsOutAFullDiskThroughARestart(t *testing.T) {
	t.Parallel()
	w, follower, log := fillDuringACommand(t)
	w.OK("controller", "stop")
	expect(t, follower.Wait(), 1, "unfinished runs go on")
	awaitHoldup(w)
	expectWaiting(t, w, api.OnDisk)
	crashController(t, w)

	openGateThere(w)
	w.Disk.Free()
	expectPouredOnce(t, w, log)
}

func TestAStopCancelsJobsWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	w, follower, log := fillDuringACommand(t)
	stop := w.Start("workflows", "stop", "last")
	rig.Eventually(t, "the command to be cancelled", func() bool { return gatekeepers(w) == 0 })

	w.Disk.Free()
	if got := stop.Wait(); !strings.Contains(got.Stdout, "is cancelled") && !strings.Contains(got.Stdout, "pending") {
		t.Errorf("stop: %v", got)
	}
	expect(t, follower.Wait(), 130)
	w.OK("controller", "stop")
	expectRun(t, world.JSON[api.Run](w, "workflows", "show", "last"), api.Cancelled, "work 1 cancelled", "")
	if got := readFile(t, log); got != "begun\n" {
		t.Errorf("effects: %q", got)
	}
}

func TestAReplyThatMeetsAFullDiskIsNotPaidForTwice(t *testing.T) {
	t.Parallel()
	full, long := make(chan struct{}), strings.Repeat("long ", pourSize/5)
	w := world.New(t, world.Options{SmallDisk: true, Script: func(r model.Request) model.Reply {
		select {
		case <-full:
		case <-r.Context.Done():
		}
		return model.Reply{Text: long + "end"}
	}})
	workflow(w, "ask", `prompt = "Go on at length."`)
	w.OK("workflows", "run", "--computer", world.Computer, "--detach", "ask")
	rig.Eventually(t, "the request", func() bool { return len(w.Model.Requests()) == 1 })
	w.Disk.Fill()
	close(full)
	awaitHoldup(w)
	expectWaiting(t, w, api.OnDisk)

	w.Disk.Free()
	run := world.JSON[api.Run](w, "workflows", "attach", "last")
	expectRun(t, run, api.Completed, "work 1 completed", "")
	if run.Jobs[0].Summary != long+"end" || len(w.Model.Requests()) != 1 {
		t.Errorf("%d bytes came of %d requests", len(run.Jobs[0].Summary), len(w.Model.Requests()))
	}
}

func TestADamagedStateIsNamedAndLeftUntouched(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	workflow(w, "count", shell("seq 20000"))
	w.OK("workflows", "run", "count")
	w.OK("controller", "stop")
	path := filepath.Join(w.State, "state.db")
	whole, page := []byte(readFile(t, path)), os.Getpagesize()
	// The first two pages say where the others are. The file ends in room to grow.
	used := len(bytes.TrimRight(whole, "\x00"))
	overwritten := func(from, to int, with byte) []byte {
		return slices.Concat(whole[:from], bytes.Repeat([]byte{with}, to-from), whole[to:])
	}

	for damage, data := range map[string][]byte{
		"cut within the first page": whole[:100],
		"cut after the first page":  whole[:page],
		"cut after two pages":       whole[:2*page],
		"cut in half":               whole[:used/2],
		"another kind of file":      bytes.Repeat([]byte("not a database\n"), 4*page),
		"zeros at the start":        overwritten(0, 2*page, 0),
		"zeros after two pages":     overwritten(2*page, len(whole), 0),
		"noise after two pages":     overwritten(2*page, len(whole), 0xA5),
		"zeros in the second half":  overwritten(used/2, len(whole), 0),
		"garbled records":           bytes.ReplaceAll(whole, []byte(`"id":"wf_`), []byte("\x00\x00\x00\x00\x00\x00wf_")),
	} {
		w.Write(path, string(data))
		got := w.Run("workflows", "show", "last")
		w.OK("controller", "stop")
		plain := strings.Contains(got.Stderr, path) && strings.Contains(got.Stderr, "mv ") && len(got.Stderr) < 1000
		if got.Code != 1 || !plain || strings.Contains(got.Stderr, "goroutine") || strings.Contains(got.Stderr, ".go:") {
			t.Errorf("%s: want the file and a remedy, got %.600v", damage, got)
		}
		if readFile(t, path) != string(data) {
			t.Errorf("%s: the file was changed", damage)
		}
	}

	// Both remedies work: putting a copy back, and moving the file aside.
	w.Write(path, string(whole))
	expect(t, w.Run("workflows", "show", "last"), 0, "completed")
	w.OK("controller", "stop")
	if err := os.Rename(path, path+".damaged"); err != nil {
		t.Fatal(err)
	}
	w.OK("workflows", "run", "count")
}
