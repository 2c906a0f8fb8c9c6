package main

// What was true of a run stays true, through a restart or a sleep of the laptop.

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/model"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

func TestAVerdictIsStoredAsSoonAsItIsGiven(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{Proxy: true})
	workflow(w, "judged",
		"allow_write = true\n"+shell("echo $PACKETFLOW_ATTEMPT > attempt")+judgedBy("shell", "sh", "grep -q 2 attempt", 1)+
			then("wait")+shell(awaitGate))
	w.OK("workflows", "run", "--computer", world.Computer, "--detach", "judged")
	awaitGatekeeper(t, w)

	expectVerdicts := func(when string) {
		t.Helper()
		run := world.JSON[api.Run](w, "workflows", "show", "last")
		if step := run.Steps[0]; step.Status != jobs.Completed || step.Verification != api.Passed || step.Attempts != 2 {
			t.Errorf("%s, the step is %+v", when, step)
		}
		for i, want := range []api.Verification{api.NotPassed, api.NotPassed, api.Passed, api.Passed} {
			job := run.Jobs[i]
			said := []api.Verification{job.Verification, world.JSON[api.JobDetail](w, "jobs", "show", job.ID).Verification}
			if job.Role == api.Work {
				said = append(said, world.JSON[api.Change](w, "workflows", "diff", run.ID, "--job", job.ID).Verification)
			}
			if slices.ContainsFunc(said, func(got api.Verification) bool { return got != want }) {
				t.Errorf("%s, the %s of attempt %d is %q and not %s", when, job.Role, job.Attempt, said, want)
			}
		}
	}
	expectVerdicts("while the run goes on")

	takeLinkDown(w)
	expect(t, w.Run("workflows", "stop", "last"), 3, "pending")
	crashController(t, w)
	w.Link.Restore()
	expect(t, w.Run("workflows", "attach", "last"), 130)
	expectVerdicts("after an offline stop and a restart")
	w.OK("controller", "stop")
	expectVerdicts("after one more restart")
}

func TestALogSurvivesRestartsWithEachLineOnce(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	// Two equal lines are two lines, and a failed branch is logged by the controller itself.
	saveScript(w, "talks", `const gate = (n) => sh("until [ -e ~/gate" + n + " ]; do sleep 0.05; done");
log("line one"); log("line again"); log("line again");
await parallel([() => { throw new Error("line of a branch") }]);
await gate(1);
log("line two");
await gate(2);
log("line again"); log("line three");`)
	follower := w.Start("workflows", "run", "talks")

	var before []api.LogLine
	for n := 1; n <= 2; n++ {
		before = w.Await("last", "the next command", func(run api.Run) bool {
			return len(run.Jobs) == n && run.Jobs[n-1].Status == jobs.Running
		}).Log
		follower.Expect(before[len(before)-1].Text)
		crashController(t, w)
		expectLogKept(t, before, world.JSON[api.Run](w, "workflows", "show", "last").Log)
		w.Write(filepath.Join(w.Home, fmt.Sprint("gate", n)), "")
	}

	followed := follower.Wait()
	expect(t, followed, 0)
	w.OK("controller", "stop")
	run := world.JSON[api.Run](w, "workflows", "show", "last")
	expectLogKept(t, before, run.Log)
	for text, want := range map[string]int{"line one": 1, "line again": 3, "line of a branch": 1, "line two": 1, "line three": 1} {
		if stored, printed := logged(run, text), strings.Count(followed.Stderr, text); stored != want || printed != want {
			t.Errorf("%q is stored %d times and was printed %d times, want %d:\n%s", text, stored, printed, want, followed.Stderr)
		}
	}
}

// expectLogKept checks that a log still begins with its earlier lines, and that its numbers rise.
func expectLogKept(t *testing.T, before, now []api.LogLine) {
	t.Helper()
	same := func(a, b api.LogLine) bool { return a.Seq == b.Seq && a.Text == b.Text && a.Time.Equal(b.Time) }
	if len(now) < len(before) || !slices.EqualFunc(before, now[:len(before)], same) {
		t.Errorf("the log was\n%v\nand is\n%v", before, now)
	}
	for i := 1; i < len(now); i++ {
		if now[i].Seq <= now[i-1].Seq {
			t.Errorf("the log's numbers do not rise: %v", now)
		}
	}
}

func TestAFollowerPrintsTheLinesLoggedAfterARestart(t *testing.T) {
	t.Parallel()
	// A replay does not bring a provider's notice back, as it does a script's own lines.
	var busy sync.Once
	w := world.New(t, world.Options{NoBox: true, Script: func(model.Request) model.Reply {
		reply := model.Reply{Text: "done"}
		busy.Do(func() { reply = model.Reply{Status: 503, RetryAfter: "0"} })
		return reply
	}})
	saveScript(w, "talks", `await sh("for n in $(seq 20); do echo $n; sleep 0.02; done");
await agent("ask");
await sh(`+"`"+awaitGate+"`"+`);
log("a later line")`)
	follower := w.Start("workflows", "run", "talks")
	awaitGatekeeper(t, w)
	before := world.JSON[api.Run](w, "workflows", "show", "last").Log
	if len(before) == 0 {
		t.Fatal("the provider's refusal was not logged")
	}
	follower.Expect(before[0].Text)

	crashController(t, w)
	openGateHere(w)
	expect(t, follower.Wait(), 0, "a later line")
	expectLogKept(t, before, world.JSON[api.Run](w, "workflows", "show", "last").Log)
}

func TestCompletedStepsStayCompletedThroughARestart(t *testing.T) {
	t.Parallel()
	w := world.New(t, world.Options{NoBox: true})
	workflow(w, "steps", shell("true")+then("two")+shell("true")+then("wait")+shell(awaitGate)+then("last")+shell("true"))
	w.OK("workflows", "run", "--detach", "steps")
	awaitGatekeeper(t, w)
	expectSteps := func(when, want string, run api.Run) {
		t.Helper()
		var got []string
		for _, step := range run.Steps {
			got = append(got, string(step.Status))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s the steps are %q, want %s", when, got, want)
		}
	}
	const underWay = "completed completed running queued"
	expectSteps("at first", underWay, world.JSON[api.Run](w, "workflows", "show", "last"))
	crashController(t, w)
	expectSteps("after a crash", underWay, world.JSON[api.Run](w, "workflows", "show", "last"))
	w.OK("controller", "stop")
	expectSteps("after a stop", underWay, world.JSON[api.Run](w, "workflows", "show", "last"))

	crashController(t, w)
	w.Write(filepath.Join(w.State, "config.toml"), "[broken")
	expectSteps("with a broken config.toml", underWay, world.JSON[api.Run](w, "workflows", "show", "last"))
	openGateHere(w)
	expectSteps("in the end", "completed completed completed completed", world.JSON[api.Run](w, "workflows", "attach", "last"))
}

func TestAJobEndsWhenItEndedAndNotWhenTheLaptopHeardOfIt(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*world.World) (comeBack func()){
		"stopped": func(w *world.World) func() {
			w.OK("controller", "stop")
			return func() {}
		},
		"frozen": func(w *world.World) func() {
			return w.Freeze()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := world.New(t, world.Options{NoBox: true})
			workflow(w, "wait", shell(awaitGate))
			began := time.Now()
			w.OK("workflows", "run", "--detach", "wait")
			awaitGatekeeper(t, w)
			comeBack := leave(w)
			opened := time.Now()
			openGateHere(w)
			rig.Eventually(t, "the job's end to be in its journal", func() bool {
				journals, _ := filepath.Glob(filepath.Join(w.State, "*", "jobs", "*.log"))
				return len(journals) == 1 && strings.Contains(readFile(t, journals[0]), `"kind":"result"`)
			})
			back := time.Now()
			comeBack()

			run := world.JSON[api.Run](w, "workflows", "attach", "last")
			job := run.Jobs[0]
			if job.Started.Before(began) || !job.Ended.After(job.Started) || job.Ended.After(back) {
				t.Errorf("the job ran from %v to %v, but its gate opened at %v and the laptop was back at %v",
					job.Started.Sub(began), job.Ended.Sub(began), opened.Sub(began), back.Sub(began))
			}
			if phase := run.Stats.Phases[0]; phase.DurationMS > back.Sub(job.Started).Milliseconds() {
				t.Errorf("the phase counts the time away: %+v", phase)
			}
		})
	}
}

func TestNoTimeLimitRunsWhileTheControllerIsFrozen(t *testing.T) {
	t.Parallel()
	// The freeze must outlast the limit, and the limit all that a busy machine needs for the rest.
	const limit = 15 * time.Second
	// One reply comes while the controller is frozen, and one after that. Each
	// job has a second turn, for which it needs the rest of its time.
	replies := map[string]chan struct{}{"during": make(chan struct{}), "after": make(chan struct{})}
	config := fmt.Sprintf("idle_timeout = %q\n[limits]\nscript_timeout = %[1]q\n", limit)
	w := world.New(t, world.Options{NoBox: true, Config: config, Script: func(r model.Request) model.Reply {
		if r.Turn > 0 {
			return model.Reply{Text: "done"}
		}
		select {
		case <-replies[r.Prompt]:
		case <-r.Context.Done():
		}
		return callsTool("read_file", map[string]string{"path": "greeting.txt"})
	}})
	workflow(w, "toml", fmt.Sprintf("mode = \"parallel\"\nfan_out = [\"during\", \"after\"]\ntimeout = %q\nprompt = \"{{.item}}\"", limit))
	saveScript(w, "script", `return await agent("after")`)
	toml := world.JSON[api.Run](w, "workflows", "run", "--detach", "toml")
	script := world.JSON[api.Run](w, "workflows", "run", "--detach", "script")
	rig.Eventually(t, "the three requests", func() bool { return len(w.Model.Requests()) == 3 })

	thaw := w.Freeze()
	close(replies["during"])
	time.Sleep(limit + time.Second)
	thaw()
	w.OK("controller", "status") // by its answer, the timers that were due have fired
	close(replies["after"])

	expectRun(t, world.JSON[api.Run](w, "workflows", "attach", toml.ID), api.Completed, "work 1 completed, work 1 completed", "")
	expectResult(t, world.JSON[api.Run](w, "workflows", "attach", script.ID), `"done"`)
	if asked := prompts(w); len(asked) != 6 {
		t.Errorf("six turns took the requests %q", asked)
	}
}
