package main

// Helpers that check a command's output or a run, and that wait for a run to get somewhere.

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	shellwords "mvdan.cc/sh/v3/shell"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

// expect checks a command's exit code, and that its stdout or stderr has each of wants.
func expect(t *testing.T, result world.Result, code int, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(result.Stdout+result.Stderr, want) {
			t.Errorf("%q is missing: %v", want, result)
		}
	}
	if result.Code != code {
		t.Fatalf("want exit code %d: %v", code, result)
	}
}

func mentionsAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

// captures is the first group of each match in text, of which there must be one.
func captures(t *testing.T, text, pattern string) (all []string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	if all == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	return all
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

// suggested gives the arguments of the first command in some output that begins with these words.
func suggested(t *testing.T, output, words string) []string {
	t.Helper()
	found := regexp.MustCompile("`packetflow (" + words + "[^`\n]*)`|packetflow (" + words + ".*)").FindStringSubmatch(output)
	if found == nil {
		t.Fatalf("no `%s` is suggested in:\n%s", words, output)
	}
	args, err := shellwords.Fields(found[1]+found[2], nil)
	if err != nil {
		t.Fatal(err)
	}
	return args
}

// outline gives each job as "role attempt status".
func outline(run api.Run) string {
	var lines []string
	for _, job := range run.Jobs {
		lines = append(lines, fmt.Sprint(job.Role, " ", job.Attempt, " ", job.Status))
	}
	return strings.Join(lines, ", ")
}

// expectRun checks a run's status, the outline of its jobs, and a part of its error.
func expectRun(t *testing.T, run api.Run, status api.RunStatus, jobs, errorText string) {
	t.Helper()
	if run.Status != status || outline(run) != jobs || !strings.Contains(string(run.Error), errorText) {
		t.Fatalf("got %s [%s] %q\nwant %s [%s] %q", run.Status, outline(run), run.Error, status, jobs, errorText)
	}
}

func expectResult(t *testing.T, run api.Run, want string) {
	t.Helper()
	if run.Status != api.Completed || !sameJSON(string(run.Result), want) {
		t.Fatalf("%s is %s with %s, want %s\nerror: %s\nlog: %v", run.Workflow, run.Status, run.Result, want, run.Error, run.Log)
	}
}

func expectPause(t *testing.T, run api.Run, kind string, line int, message string) {
	t.Helper()
	if f := run.Failure; run.Status != api.Paused || f.Kind != kind || f.Line != line || !strings.Contains(f.Message, message) {
		t.Fatalf("%s is %s with %+v, want a pause of kind %s at line %d with %q", run.Workflow, run.Status, f, kind, line, message)
	}
}

func expectFailed(t *testing.T, run api.Run, kind string, wants ...string) {
	t.Helper()
	if run.Status != api.Failed || run.Failure.Kind != kind {
		t.Fatalf("the run is %s with %+v, want a failure of kind %s\nresult: %s", run.Status, run.Failure, kind, run.Result)
	}
	mentionsAll(t, run.Failure.Message, wants...)
}

func expectAllCached(t *testing.T, run api.Run) {
	t.Helper()
	for _, job := range run.Jobs {
		if !job.Cached {
			t.Errorf("%s ran again", job.Label)
		}
	}
}

// changedFiles are those in a run's diff.
func changedFiles(w *world.World, run string) (files []string) {
	for _, match := range regexp.MustCompile(`(?m)^diff --git a/(\S+)`).FindAllStringSubmatch(w.OK("workflows", "diff", run).Stdout, -1) {
		files = append(files, match[1])
	}
	return files
}

func expectChange(t *testing.T, w *world.World, run api.Run, files ...string) {
	t.Helper()
	if got := changedFiles(w, run.ID); !slices.Equal(got, files) {
		t.Errorf("the run's change has %q, want %q", got, files)
	}
}

// logged counts the lines of a run's log that have text.
func logged(run api.Run, text string) (count int) {
	for _, line := range run.Log {
		if strings.Contains(line.Text, text) {
			count++
		}
	}
	return count
}

// expectCheck finds a row of doctor's report by its name and some of its text.
func expectCheck(t *testing.T, found api.Diagnosis, name string, level jobs.Level, text string) {
	t.Helper()
	if !slices.ContainsFunc(found.Checks, func(c jobs.Check) bool {
		return c.Name == name && c.Level == level && strings.Contains(c.Detail+"\n"+c.Advice, text)
	}) {
		t.Errorf("doctor has no %s row %q with %q: %+v", level, name, text, found.Checks)
	}
}

func waitingOn(what api.Waiting) func(api.Run) bool {
	return func(run api.Run) bool { return run.WaitingOn == what }
}

// awaitHoldup waits until the last run has ended, or waits for more than its link.
func awaitHoldup(w *world.World) api.Run {
	return w.Await("last", "the run to wait or end", func(run api.Run) bool {
		return run.Status != api.Running || (run.WaitingOn != "" && run.WaitingOn != api.OnLink)
	})
}

// expectWaiting checks that `show` and `runs` agree on what holds the last run up.
func expectWaiting(t *testing.T, w *world.World, on api.Waiting) {
	t.Helper()
	shown := world.JSON[api.Run](w, "workflows", "show", "last")
	listed := world.JSON[[]api.RunSummary](w, "workflows", "runs")[0]
	if shown.Status != api.Running || shown.WaitingOn != on || listed.Status != api.Running || listed.WaitingOn != on {
		t.Fatalf("want a run that waits on %q\nshow: %s, on %q, with the error %q\nruns: %s, on %q",
			on, shown.Status, shown.WaitingOn, shown.Error, listed.Status, listed.WaitingOn)
	}
}

// awaitDoing returns the latest run's first job, once that shows the given line.
func awaitDoing(w *world.World, line string) api.Job {
	return w.Await("last", line, func(run api.Run) bool { return len(run.Jobs) > 0 && run.Jobs[0].Doing == line }).Jobs[0]
}
