package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/terminal"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestTheViewFollowsARunFromFailureToItsAppliedChange(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	gate := filepath.Join(w.Home, "gate")
	workflow(w, "mend", shell(`test -e "$HOME/ready"`)+`
[[phases.steps]]
name = "edit"
allow_write = true
`+shell(`echo "try $PACKETFLOW_ATTEMPT" >> greeting.txt`)+`
[phases.steps.verify]
provider = "shell"
model = "sh"
pass_contract = "packetcode-workflow-verdict-v1"
prompt = 'until [ -e "$HOME/gate" ]; do sleep 0.05; done; sleep 0.3; grep "try 2" greeting.txt'
[phases.steps.retry]
max = 1`)

	v := openWindow(t, w, "workflows")
	v.see("No runs in this project yet")
	w.Run("workflows", "run", "mend")
	v.see("✗ failed", "r resume")
	w.Write(filepath.Join(w.Home, "ready"), "")
	v.press(terminal.Enter+"r", "Workflows › mend", "unverified", "pending")
	w.Write(gate, "")
	v.see("✓ completed", "passed · 2 attempts", "edit (attempt 1)", "rejected", "verify edit (attempt 2)", "━")

	v.press("gd", "› diff", "+try 2")
	v.press("a", "Apply the change of mend")
	v.press("y", "applied to greeting.txt")
	v.press("q")
	v.exits(0)
	if got, _ := os.ReadFile(filepath.Join(w.Repo, "greeting.txt")); string(got) != "hello\ntry 2\n" {
		t.Errorf("greeting.txt holds %q", got)
	}
}

func TestTheViewShowsALiveTranscriptAndStopsAJob(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Script: func(r model.Request) model.Reply {
		if r.Turn == 0 {
			return model.Reply{Text: "- **first** of all", Calls: []model.Call{
				model.Tool("edit_file", map[string]string{"path": "greeting.txt", "old": "hello", "new": "goodbye"}),
			}}
		}
		return callsShell("sleep 600")
	}})
	workflow(w, "edit", "allow_write = true\nprompt = 'Change the greeting.'")
	w.OK("workflows", "run", "--detach", "--budget", "1k", "edit")

	v := openWindow(t, w, "workflows")
	v.see("shell sleep 600", "220/1k tokens")
	v.press(terminal.Enter+terminal.Enter, "│ Change the greeting.", "• first of all", "→ edit_file greeting.txt", "- hello", "+ goodbye")
	if !strings.Contains(v.Written(), "\x1b[32m") {
		t.Error("nothing was green")
	}
	v.press("xn", "x stop job")
	v.press("x", "Stop the job edit?")
	v.press("y", "edit is cancelled")
}

func TestTheViewHoldsAThousandJobsAndALongTranscript(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true, Config: "[limits]\nconcurrent_jobs = 2\n"})
	w.Write("many.workflow.js", `export const meta = {name: "many", description: "A long log, and a long queue", phases: []};
const sh = (command, label) => agent(command, {model: "shell/sh", label});
await parallel([
  () => sh("seq -f 'line %g of a log that goes on for very much longer than a screen' 120000; sleep 600", "log"),
  ...Array.from({length: 999}, (_, i) => () => sh("sleep 600 # " + i, "item-" + (i + 2))),
]);`)
	w.OK("workflows", "run", "--detach", "./many.workflow.js")

	v := openWindow(t, w, "workflows")
	v.see("0 of 1000 jobs done", "2 running")
	v.press(terminal.Enter+"G", "item-1000", "1001 of 1001")
	v.press("f", "only running and failed jobs", "not:item-1000")
	v.press("g"+terminal.Down+terminal.Enter, "many › log", "line 120000 of")
	v.press("g", "line 1 of", "top")
	v.press(terminal.PageDown, "line 30 of")
	v.press("q")
	v.exits(0)
	if run := world.JSON[api.Run](w, "workflows", "last"); run.Status != api.Running {
		t.Errorf("after leaving, the run is %s", run.Status)
	}
	w.OK("workflows", "stop", "last")
}

func TestTheViewMarksALostJobsWork(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{})
	loseWriter(t, w)

	v := openWindow(t, w, "workflows")
	v.see("unfinished work")
	v.press("d", "+whole", "the unfinished work of the lost job half is not in this")
	v.press(terminal.Esc, "enter open")
	v.press(terminal.Enter, "its work is unfinished: d on the job")
	v.press("d", "+half", "this work is unfinished")
	v.press("a", "The work of half is unfinished")
	v.press("y", "! applied to half.txt; this work is unfinished")
}

func TestTheViewNamesIgnoredFilesThatWereLeftOut(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	w.Write(".git/info/exclude", "runs\n")
	workflow(w, "train", "allow_write = true\n"+shell("mkdir runs; echo weights >runs/ckpt"))
	w.OK("workflows", "run", "train")

	v := openWindow(t, w, "workflows")
	v.see("files left out", "d diff")
	v.press("d", "! the run changed no file that git tracks", "runs/ckpt")
	v.press("ay", "! nothing to apply", "runs/ckpt")
	v.press("o", "› outcome", "runs/ckpt (8 B)")
}

// BenchmarkKeyInABusyRun is the time from a key to its effect on the screen,
// while a thousand short jobs come and go.
func BenchmarkKeyInABusyRun(b *testing.B) {
	w := world.New(b, world.Options{NoBox: true})
	w.Write("busy.workflow.js", `export const meta = {name: "busy", description: "Many short jobs", phases: []};
await parallel(Array.from({length: 1000}, (_, i) => () => agent("sleep 0.5 # " + i, {model: "shell/sh"})));`)
	w.OK("workflows", "run", "--detach", "./busy.workflow.js")
	v := openWindow(b, w, "workflows")
	v.see("of 1000 jobs done")
	for v.press(terminal.Enter+"g", " 1 of 1001"); b.Loop(); {
		v.press("G", "1001 of 1001")
		b.StopTimer()
		v.press("g", " 1 of 1001")
		b.StartTimer()
	}
	w.OK("workflows", "stop", "last")
}

// BenchmarkFirstPrompt is the time from starting the program to its prompt on
// the screen, with no controller running and a link that answers nothing.
func BenchmarkFirstPrompt(b *testing.B) {
	w := world.New(b, world.Options{Proxy: true})
	w.OK("controller", "stop")
	w.Link.Blackhole()
	for b.Loop() {
		s := openSession(b, w, "--computer", "gpu-box")
		b.StopTimer()
		s.see("survey")
		s.Close()
		w.OK("controller", "stop")
		b.StartTimer()
	}
}
