package main

// What must hold in the fault test, whatever has happened.

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/world"
)

const fanOutput = "1\n2\n3\n4\n5\n"

// effectsByTag reads the effects so far. Each run's are sorted.
func (o *ordeal) effectsByTag() map[string][]string {
	byTag := map[string][]string{}
	for _, line := range slices.Sorted(strings.Lines(readFile(o.T, o.log))) {
		tag, effect, _ := strings.Cut(strings.TrimSpace(line), " ")
		byTag[tag] = append(byTag[tag], effect)
	}
	return byTag
}

// seal notes that a run must have no effect from now on.
func (o *ordeal) seal(s *subject, by string) {
	if s.sealedBy == "" {
		s.sealed, s.sealedBy = o.effectsByTag()[s.tag], by
	}
}

// expectExplained checks that a run has ended only as its workflow or its user
// made it end: no fault fails, loses or cancels a job.
func (o *ordeal) expectExplained(s *subject, run api.Run) {
	byStatus := map[jobs.Status]int{}
	for _, job := range run.Jobs {
		byStatus[job.Status]++
		planned := job.Status == jobs.Failed && strings.Contains(string(job.Error), "status 7")
		stopped := job.Status == jobs.Cancelled && s.stopAsked
		if job.Status != jobs.Completed && !planned && !stopped {
			o.Fatalf("%s (%s) of %+v is %s: %s", job.ID, job.Label, s, job.Status, job.Error)
		}
	}
	var result string
	_ = json.Unmarshal(run.Result, &result)
	var explained bool
	switch run.Status {
	case api.Completed:
		explained = maps.Equal(byStatus, map[jobs.Status]int{jobs.Completed: 11, jobs.Failed: 1}) &&
			result == strings.Repeat("\n"+fanOutput, 3)[1:]
	case api.Cancelled:
		explained = s.stopAsked
	default:
		stumbled := strings.Contains(string(run.Error), "status 7") &&
			maps.Equal(byStatus, map[jobs.Status]int{jobs.Completed: 9, jobs.Failed: 1})
		// A stop that met a full disk cancels the jobs, and may itself die with the controller.
		explained = stumbled || (byStatus[jobs.Cancelled] > 0 && !s.stopPromised)
	}
	if !explained {
		o.Fatalf("%+v is %s with the result %s, the error %q and the jobs %s", s, run.Status, run.Result, run.Error, outline(run))
	}
}

// expectSound checks a round's runs as they are stored, and the effects of all runs so far.
func (o *ordeal) expectSound(round []*subject) {
	listed := world.JSON[[]api.RunSummary](o.w, "workflows", "runs", "--limit", "0")
	if len(listed) != len(o.subjects) {
		o.Fatalf("%d runs were started, and %d are listed: %+v", len(o.subjects), len(listed), listed)
	}
	for _, s := range round {
		run := world.JSON[api.Run](o.w, "workflows", "show", s.id)
		o.expectExplained(s, run)
		o.expectPromisesKept(s, run)
		o.expectWhole(run)
		o.seal(s, "its end")
		o.tally[fmt.Sprintf("runs %s, driven by %s", run.Status, run.DrivenBy)]++
		if handed := run.DrivenBy == world.Computer; (s.handed && !handed) || (handed && s.route == stays) {
			o.Errorf("%+v is driven by %s", s, run.DrivenBy)
		}
		if run.Status == api.Completed && !slices.Equal(s.sealed, slices.Sorted(slices.Values(countableEffects))) {
			o.Errorf("%+v completed without all its effects, once each", s)
		}
	}
	byTag := o.effectsByTag()
	for _, s := range o.subjects {
		got := byTag[s.tag]
		if len(slices.Compact(slices.Clone(got))) != len(got) {
			o.Errorf("an effect of %+v happened twice: %q", s, got)
		}
		if !slices.Equal(got, s.sealed) {
			o.Errorf("%+v went on after %s: %q", s, s.sealedBy, got)
		}
	}
}

// expectPromisesKept compares how a run has ended with what stop, resume and prune said.
func (o *ordeal) expectPromisesKept(s *subject, run api.Run) {
	hadJobsCancelled := slices.ContainsFunc(run.Jobs, func(job api.Job) bool { return job.Status == jobs.Cancelled })
	switch {
	case s.stopConfirmed && run.Status != api.Cancelled:
		o.Errorf("%+v is %s after a confirmed stop", s, run.Status)
	case run.Status == api.Completed || run.Status == api.Cancelled:
	case s.stopPromised && run.DrivenBy != world.Computer: // a deputy's run may have failed before the stop arrived
		o.Errorf("%+v is %s after a pending stop", s, run.Status)
	case hadJobsCancelled:
		o.tally["stops lost with a full disk"]++
	case run.Status == api.Paused || (!s.pruned && !s.perhapsPruned):
		o.Errorf("%+v is %s, and was refused a resume as pruned", s, run.Status)
	}
}

// expectWhole checks a run's transcripts, verdicts and log.
func (o *ordeal) expectWhole(run api.Run) {
	var verdicts []api.Verification
	for _, job := range run.Jobs {
		output := wholeTranscript(o.T, o.w, job)
		if job.Step == "countable" && job.Status == jobs.Completed && output != fanOutput {
			o.Errorf("%s (%s) has the output %q", job.ID, job.Label, output)
		}
		if job.Step == "write" {
			verdicts = append(verdicts, job.Verification)
		}
	}
	pastWrite := slices.ContainsFunc(run.Jobs, func(job api.Job) bool { return job.Step == "stumble" })
	if pastWrite && !slices.Equal(verdicts, []api.Verification{api.NotPassed, api.NotPassed, api.Passed, api.Passed}) {
		o.Errorf("%s has the verdicts %q", run.ID, verdicts)
	}
	expectLogKept(o.T, nil, run.Log)
}

// jobFrames are in the stack of any goroutine that works for a run or a job.
var jobFrames = []string{
	"/activity.", "/manager.", "supervisor.(*Run)", "/stub.", "host.(*job)", "/journal.", "/process.", "(*Host).Follow", "DATA RACE",
}

// expectNothingLeft has the daemons dump their goroutines as they quit, and
// looks there for any that belongs to a job. The world looks for processes.
func (o *ordeal) expectNothingLeft() {
	w := o.w
	agent := world.JSON[api.ComputerStatus](w, "computers", "status", world.Computer).Agent.PID
	controller := world.JSON[api.Controller](w, "controller", "status")
	if controller.ActiveRuns != 0 {
		o.Errorf("the controller has %d active runs", controller.ActiveRuns)
	}
	rig.Eventually(o, "only daemons and one bridge to remain", func() bool {
		own := slices.DeleteFunc(slices.Collect(maps.Values(w.Processes())), func(args string) bool {
			return strings.Contains(args, "sshd")
		})
		return len(own) <= 6 && len(o.deputies()) == 1 // the controller, both agents, the bridge, and the deputy with its keeper
	})
	for pid, logs := range map[int]string{
		controller.PID:  filepath.Join(w.State, "controller*.log"),
		agent:           o.agentFolder("*.log"),
		o.deputies()[0]: o.agentFolder("deputy", "*", "*.log"),
	} {
		killAndWait(o.T, w, pid, syscall.SIGQUIT)
		paths, _ := filepath.Glob(logs)
		if len(paths) != 1 {
			o.Fatalf("%s matches %v", logs, paths)
		}
		dump := readFile(o.T, paths[0])
		if !strings.Contains(dump, "SIGQUIT") {
			o.Errorf("%s has no dump", paths[0])
		}
		for _, frame := range jobFrames {
			if strings.Contains(dump, frame) {
				o.Errorf("a goroutine in %s is left in %s", frame, paths[0])
			}
		}
	}
}

func (o *ordeal) report() {
	turns := map[string]bool{}
	for _, request := range o.w.Model.Requests() {
		turns[fmt.Sprint(request.Prompt, request.Turn)] = true
	}
	o.Logf("%d faults (%d on handed-off runs) in %d runs, %d effects, %d model requests for %d turns\nfaults: %v\nseen: %v",
		o.total, o.handed, len(o.subjects), strings.Count(readFile(o.T, o.log), "\n"),
		len(o.w.Model.Requests()), len(turns), o.kinds, o.tally)
}
