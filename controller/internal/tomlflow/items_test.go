package tomlflow

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/jobs"
)

func fanOut(values ...string) string {
	return "mode = \"parallel\"\nfan_out = [\"" + strings.Join(values, `", "`) + "\"]\n"
}

func independent(values ...string) string { return fanOut(values...) + "independent = true\n" }

// paths are those of the calls that contain a text, in the order in which they were made.
func (s *scripted) paths(part string) string {
	var paths []string
	for _, call := range s.calls {
		if strings.Contains(call.Path, part) {
			paths = append(paths, strings.TrimPrefix(call.Path, "p/"))
		}
	}
	return strings.Join(paths, " ")
}

func TestEachItemHasItsOwnVerdictAndRetries(t *testing.T) {
	work := command("w", "did {{.item}}") + independent("0", "1", "127", "0")
	run, result, err := play(t, work+"min_passed = 2\n"+verifier("exit {{.item}}"))
	if err != nil || result != `"did '0'\n\ndid '0'"` && result != `"did 0\n\ndid 0"` {
		t.Fatalf("%s, %v", result, err)
	}
	if got := run.paths("#2"); got != "w#2[1] w#2/verify[1]" {
		t.Errorf("the retries are %s", got)
	}
	step := run.steps["w"]
	if items := step.Items; items.Passed != 2 || items.Failed != 2 || step.Attempts != 2 || step.Verification != api.Passed {
		t.Errorf("%+v", step)
	}
	if failed := step.Items.Failures; failed[0].Job != "p/w#2[1]" || failed[0].Attempts != 2 || failed[1].Label != "w: 127" {
		t.Errorf("%+v", failed)
	}
	if run.verdicts["p/w#1[0]"] != api.Passed || run.verdicts["p/w#2[1]"] != api.NotPassed {
		t.Errorf("the verdicts are %v", run.verdicts)
	}

	_, _, err = play(t, work+verifier("exit {{.item}}"))
	if err == nil || !strings.Contains(err.Error(), "2 of 4 items did not pass:\n- 1: attempt 2 of 2 did not pass") {
		t.Errorf("by default all must pass: %v", err)
	}
}

func TestAnItemWaitsForNoSibling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		retried := make(chan struct{})
		run := &scripted{hold: func(call activity.Call) {
			switch call.Path {
			case "p/w#1[0]":
				<-retried
			case "p/w#2/verify[1]":
				close(retried)
			}
		}}
		_, err := run.play(t, command("w", "work")+independent("0", "1")+"min_passed = 1\n"+verifier("exit {{.item}}"))
		if got := run.paths(""); err != nil || got != "w#1[0] w#1[1] w#1/verify[1] w#2[1] w#2/verify[1] w#1/verify[0]" {
			t.Errorf("%v, after %s", err, got)
		}
	})
}

func TestMaxParallelBoundsWorkAndVerifiers(t *testing.T) {
	for _, keys := range []string{fanOut("a", "b", "c", "d", "e"), independent("a", "b", "c", "d", "e")} {
		synctest.Test(t, func(t *testing.T) {
			var running, full atomic.Int32
			run := &scripted{hold: func(call activity.Call) {
				switch n := running.Add(1); {
				case n > 2:
					t.Errorf("%s is one of %d", call.Path, n)
				case n == 2:
					full.Add(1)
				}
				time.Sleep(time.Second)
				running.Add(-1)
			}}
			_, err := run.play(t, command("w", "work")+keys+"allow_write = true\nmax_parallel = 2\n"+verifier("exit 0"))
			if got := run.paths("#1["); err != nil || full.Load() == 0 || got != "w#1[0] w#1[1] w#1[2] w#1[3] w#1[4]" {
				t.Errorf("%v, after %s", err, got)
			}
		})
	}
	run, _, _ := play(t, command("w", "exit {{.item}}")+fanOut("0", "3", "0")+"max_parallel = 1\n")
	if got := run.paths(""); got != "w#1[0] w#1[1]" {
		t.Errorf("a plain fan-out went on after a failure: %s", got)
	}
}

func TestItemsShareABaselineUnlessTheirCommandsDiffer(t *testing.T) {
	for check, want := range map[string]string{"exit 0": "w#0/baseline", "exit {{.item}}": "w#0/baseline[0] w#0/baseline[1]"} {
		judged := strings.Replace(verifier(check), "[phases.steps.retry]", "baseline = true\n[phases.steps.retry]", 1)
		run, _, err := play(t, command("w", "work")+independent("0", "0")+judged)
		if got := run.paths("baseline"); err != nil || got != want {
			t.Errorf("%s: %v, after %s", check, err, got)
		}
	}
}

func TestAResumeGivesOnlyFailedItemsNewAttemptsWithinTheSameLimit(t *testing.T) {
	run := &scripted{settings: config.Defaults(""), cached: func(call activity.Call) bool { return call.Attempt <= 2 }}
	run.settings.Limits.TOMLAgents = 6 // what the first epoch took
	_, err := run.play(t, command("w", "work")+independent("0", "1")+verifier("exit {{.item}}"))
	if err == nil || !strings.Contains(err.Error(), "attempt 4 of 4") || run.paths("[0]") != "w#1[0] w#1/verify[0]" {
		t.Errorf("%v, after %s", err, run.paths(""))
	}
}

func TestTheLimitEndsTheRunWhateverMinPassedSays(t *testing.T) {
	run := &scripted{settings: config.Defaults("")}
	run.settings.Limits.TOMLAgents = 5
	_, err := run.play(t, command("w", "work")+independent("0", "1")+"min_passed = 1\n"+verifier("exit {{.item}}"))
	failure, _ := errors.AsType[*api.Failure](err)
	if failure == nil || failure.Kind != "agent_limit" || !strings.HasSuffix(failure.Message, "--max-agents 8") || len(run.calls) != 5 {
		t.Errorf("%v, after %s", err, run.paths(""))
	}
}

// Equal items would otherwise take each other's stored jobs, in whichever order a replay reaches them.
func TestEqualItemsAskDifferentCalls(t *testing.T) {
	run, _, _ := play(t, command("w", "work")+independent("x", "x")+verifier("exit 1"))
	var salts []string
	for _, call := range run.calls {
		if call.Attempt == 2 {
			salts = append(salts, call.Salt)
		}
	}
	slices.Sort(salts)
	if len(slices.Compact(salts)) != 4 {
		t.Errorf("the salts are %q", salts)
	}
}

const writes, fromEdit = "allow_write = true\n", "from = \"edit\"\n"

func TestTheRunsChangeFollowsTheStepsWithFrom(t *testing.T) {
	edit := command("edit", "edit {{.item}}") + writes + independent("1", "9", "1") + "require_change = true\nmin_passed = 2\n"
	const merged = "p/edit#1[0] p/edit#1[2]"
	for rest, want := range map[string]struct{ delivered, failure string }{
		command("b", "work"):              {},
		command("b", "work") + fromEdit:   {delivered: merged},
		command("b", "exit 1") + fromEdit: {merged, "exit 1"},
		command("b", "edit 1") + fromEdit + writes + command("c", "edit 1") + writes: {delivered: "p/b#1"},
		command("b", "edit 9") + fromEdit + writes + "require_change = true\n":       {merged, "it changed no file"},
	} {
		run, _, err := play(t, edit+rest)
		failedAsWanted := (err == nil) == (want.failure == "") && strings.Contains(fmt.Sprint(err), want.failure)
		if got := strings.Join(run.delivered, " "); got != want.delivered || !failedAsWanted {
			t.Errorf("%s: delivered %q, and ended with %v", rest, got, err)
		}
	}
}

func TestAStepWithNothingToStartFromStartsNoJob(t *testing.T) {
	run, _, _ := play(t, "continue_on_error = true\n"+command("edit", "exit 1")+writes+command("b", "work")+fromEdit)
	if step := run.steps["b"]; run.paths("b#") != "" || !strings.Contains(step.Error, "none of that step's work passed") {
		t.Errorf("%+v", step)
	}
}

func TestConflictsInTheLastChangeFailTheRun(t *testing.T) {
	run := &scripted{conflicts: []jobs.Conflict{{File: "a.go", Jobs: []string{"one", "two"}}}}
	_, err := run.play(t, command("edit", "edit 1")+writes+command("b", "edit 1")+fromEdit+writes+fanOut("x", "y"))
	if err == nil || !strings.Contains(err.Error(), "conflict in a.go") || !strings.Contains(err.Error(), `from = "b"`) {
		t.Error(err)
	}
}
