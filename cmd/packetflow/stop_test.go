package main

import (
	"os"
	"syscall"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestStopFromASecondTerminal(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	run, _ := gated(t, w, w.Start)

	expect(t, w.Run("workflows", "stop", "last"), 0, "is cancelled")
	if left := gatekeepers(w); left > 0 {
		t.Errorf("%d of the job's processes outlived the stop", left)
	}
	expect(t, run.Wait(), 130, "wait cancelled")
	expect(t, w.Run("workflows", "resume", "last"), 2, "cancelled")
}

func TestCtrlCCancelsARun(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	run, _ := gated(t, w, w.Terminal)

	run.Type("\x03")
	expect(t, run.Wait(), 130, "Stopping the run", "cancelled")
	if got := world.JSON[api.Run](w, "workflows", "last"); got.Status != api.Cancelled || gatekeepers(w) > 0 {
		t.Errorf("the run is %s, with %d processes", got.Status, gatekeepers(w))
	}
}

func TestASecondCtrlCLeavesTheStopPending(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	run, _ := gated(t, w, w.Start)
	takeLinkDown(w)
	run.Expect("reconnecting")

	run.Signal(os.Interrupt)
	run.Expect("Stopping the run")
	run.Signal(os.Interrupt)
	expect(t, run.Wait(), 130, "is pending", "--abandon")
	if got := world.JSON[api.Run](w, "workflows", "last"); got.Status != api.Running || !got.StopRequested {
		t.Errorf("want a pending stop: %+v", got.RunSummary)
	}

	w.Link.Restore()
	expect(t, w.Run("workflows", "attach", "last"), 130, "wait cancelled")
}

func TestCtrlCBeforeTheHeaderCancelsToo(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	workflow(w, "nap", shell("sleep 600"))
	w.OK("computers", "status", "gpu-box")
	w.Link.Blackhole()
	run := w.Start("workflows", "run", "--computer", "gpu-box", "nap")
	w.Await("last", "the run to be stored", func(api.Run) bool { return true })

	run.Signal(os.Interrupt)
	run.Expect("Stopping the run")
	w.Link.Restore()
	expect(t, run.Wait(), 130, "nap cancelled")
}

func TestLeavingCancelsNothing(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	run, open := gated(t, w, w.Start)
	run.Signal(syscall.SIGHUP)
	run.Wait()

	attached := w.Start("workflows", "attach", "last")
	attached.Expect("started")
	attached.Signal(os.Interrupt)
	expect(t, attached.Wait(), 0, "Detached")

	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	_ = reader.Close()
	defer writer.Close()
	piped := w.Command("workflows", "attach", "last")
	piped.Stderr = writer
	if err := piped.Run(); err == nil {
		t.Error("a closed pipe went unnoticed")
	}

	expect(t, w.Run("controller", "stop"), 0, "1 run will go on")
	open()
	if got := w.OK("workflows", "attach", "last"); got.Stdout != "through\n" {
		t.Errorf("the run did not go on: %v", got)
	}
}
