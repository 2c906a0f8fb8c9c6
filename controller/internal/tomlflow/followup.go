package tomlflow

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// A follow-up is a run of one step, for one job. Its first attempt goes on from
// that job, and is judged and tried again as the step says.

// StepOf finds a job's step in the workflow, and what the steps before it had bound.
func StepOf(workflow *spec.Workflow, epoch int, steps []store.Step, all []store.Job, job store.Job) *manifest.FollowedStep {
	found := &manifest.FollowedStep{Phase: job.Phase, Name: job.Step, Bound: map[string]string{}}
	for _, phase := range workflow.Phases {
		for _, def := range phase.Steps {
			if phase.Name != job.Phase || def.Name != job.Step {
				found.Bound[def.Bind] = boundBy(phase.Name, def.Name, epoch, steps, all)
				continue
			}
			if job.Item() < len(def.FanOut) {
				found.Item = def.FanOut[job.Item()]
			}
			return found
		}
	}
	return found // a resume has dropped the step, which Narrow reports
}

// boundBy is what an ended step left for later ones.
func boundBy(phase, name string, epoch int, steps []store.Step, all []store.Job) string {
	i := slices.IndexFunc(steps, func(s store.Step) bool { return s.Phase == phase && s.Name == name })
	if i < 0 {
		return ""
	}
	step := steps[i]
	var failure string
	if step.Status != jobs.Completed {
		failure = fmt.Sprintf("step %q failed: %s", name, step.Error)
		if step.Items.Total == 0 {
			return failure
		}
	}
	// Each item's last attempt is the one that passed, unless the item failed.
	last := map[int]store.Job{}
	for _, j := range all {
		if !j.Current(epoch) || j.Role != api.Work || j.Phase != phase || j.Step != name || j.Result == nil {
			continue
		}
		index := j.Item()
		if j.CallIndex >= last[index].CallIndex {
			last[index] = j
		}
	}
	for _, failed := range step.Items.Failures {
		delete(last, failed.Index)
	}
	var work []activity.Outcome
	for _, index := range slices.Sorted(maps.Keys(last)) {
		work = append(work, activity.Outcome{Result: *last[index].Result})
	}
	return paragraphs(summaries(work), failure)
}

// Narrow returns the part of a workflow that a follow-up runs.
func Narrow(workflow *spec.Workflow, followUp *manifest.FollowUp) (*spec.Workflow, error) {
	wanted := followUp.Step
	for _, phase := range workflow.Phases {
		i := slices.IndexFunc(phase.Steps, func(s spec.Step) bool { return s.Name == wanted.Name })
		if phase.Name != wanted.Phase || i < 0 {
			continue
		}
		def := phase.Steps[i]
		if def.Provider == string(jobs.DriverShell) {
			break
		}
		def.Keep = true
		def.AllowWrite = len(followUp.Work) > 0
		def.Independent, def.MinPassed, def.From = false, 0, ""
		if def.Parallel {
			def.FanOut = []string{wanted.Item}
		}
		narrow := *workflow
		narrow.Phases = []spec.Phase{{Name: phase.Name, Steps: []spec.Step{def}}}
		return &narrow, nil
	}
	return nil, fmt.Errorf("workflow %q no longer has a model do the step %q, which %s belonged to",
		workflow.Name, wanted.Name, followUp.Job)
}

// Retell is the whole of a follow-up, for a model that lacks the conversation. task is the first one.
func Retell(task string, followUp *manifest.FollowUp) string {
	parts := []string{strings.TrimSpace(task), "# A follow-up", "That task has been worked on already."}
	if len(followUp.Work) > 0 {
		parts[2] += " The edits are in your files."
	}
	for _, text := range followUp.Before {
		parts = append(parts, "So has this, which the user asked next:", text)
	}
	if followUp.Summary != "" {
		parts = append(parts, "The last report on that work was:", followUp.Summary)
	}
	return strings.Join(append(parts, "Now the user asks for this:", followUp.Text), "\n\n")
}

// continueFollowed has a follow-up's first attempt go on from the earlier job, and be told only the new
// request. The prompt that the call had is kept for the case that the conversation cannot be taken up.
func (s *step) continueFollowed(call *activity.Call) {
	if f := s.flow.FollowUp; f != nil && s.state.Attempts == 1 {
		call.Continues = f.Job
		call.Anew = call.Spec.Prompt
		call.Spec.Prompt = f.Text
	}
}

// retell makes a work job's prompt that of the follow-up, if the run is one.
func (s *step) retell(call *activity.Call) {
	if f := s.flow.FollowUp; f != nil {
		// The step's own text is left out of the hash, since only a model without the conversation reads it.
		call.Spec.Prompt, call.Asked.Prompt = Retell(call.Spec.Prompt, f), f.Text
	}
}

// laterRequests tells a model that judges a follow-up what else the work was to do.
func (s *step) laterRequests() string {
	f := s.flow.FollowUp
	if f == nil {
		return ""
	}
	requests := strings.Join(append(slices.Clip(f.Before), f.Text), "\n\n")
	return "\n\n# What the user has asked since\n\nThe work must do this too. Where it contradicts the task, this counts.\n\n" +
		spec.Defang(requests)
}

// startAtLastPass moves a follow-up's baseline to the latest work that passed, if any did.
// Otherwise breaking what that had mended would count as a failure that was always there.
func (s *step) startAtLastPass(place *jobs.Workspace) {
	if s.flow.FollowUp == nil {
		return
	}
	for _, work := range s.flow.FollowUp.Work {
		if work.Passed {
			place.From, place.Dirs = work.Change.Commit, []string{work.Change.Worktree}
		}
	}
}

// before is the change that the step's work begins with. Nil is the run's base.
func (s *step) before() *jobs.Change {
	if f := s.flow.FollowUp; f != nil && f.LastWork() != nil {
		return &f.LastWork().Change
	}
	return s.start
}
