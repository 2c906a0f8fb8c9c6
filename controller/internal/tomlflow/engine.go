// Package tomlflow runs a TOML workflow on the activity core: phases and steps
// in order, each step as attempts that a verifier may judge.
package tomlflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"sync/atomic"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/spec"
)

// Run is what a workflow needs of the run that it is part of.
type Run interface {
	activity.Merging
	Manifest() manifest.Manifest
	// Choose gives the model that the run has under a name, and the first time resolves it.
	Choose(name string, resolve func() (config.ScriptModel, error)) (config.ScriptModel, error)
	HashesWording() bool
	CheckBudget() *activity.Pause
	Start(activity.Call) (activity.Pending, error)
	// Stored is the status of the job that the run has for a call already, if it has one.
	Stored(activity.Call) jobs.Status
	Judge([]activity.Outcome, api.Verification)
	Abstain([]activity.Outcome)
	// SetStep lists a step, or updates the one with its key.
	SetStep(store.Step)
	Log(text string)
}

// Options is how one workflow is run.
type Options struct {
	// Inputs have been through Workflow.Resolve.
	Inputs map[string]string
	// Builtin says that the commands are packetflow's own.
	Builtin bool
	// Nested is the call path of the script's workflow() call that runs this.
	// Such a workflow reads the script's shared worktree, if there is one, and
	// its write steps keep worktrees of their own.
	Nested string
	// Deliver takes a nested workflow's change, since the script has the last word on the run's.
	Deliver func(work []activity.Outcome)
	// FollowUp is set for a workflow that Narrow has made.
	FollowUp *manifest.FollowUp
}

// flow is one workflow as it runs.
type flow struct {
	Options
	run      Run
	workflow *spec.Workflow
	steps    []*step
	// bound holds the summaries of the steps so far, by bind.
	bound map[string]string
	// passed holds the jobs that make up each write step's change, by the step's name.
	passed   map[string][]activity.Outcome
	produced produced
	// agents counts the jobs so far.
	agents atomic.Int64
	// shared is where the shared worktree stands after the latest write job.
	shared *jobs.Change
}

// New lists the workflow's steps on the run, and returns its engine.
func New(run Run, workflow *spec.Workflow, options Options) activity.Engine {
	f := &flow{Options: options, run: run, workflow: workflow, bound: map[string]string{}, passed: map[string][]activity.Outcome{}}
	if options.FollowUp != nil {
		maps.Copy(f.bound, options.FollowUp.Step.Bound)
	}
	for _, phase := range workflow.Phases {
		for _, def := range phase.Steps {
			s := &step{flow: f, Step: def, keepGoing: phase.ContinueOnError, path: path.Join(options.Nested, phase.Name, def.Name)}
			s.state = store.Step{
				Key:   fmt.Sprintf("%s#%d", options.Nested, len(f.steps)),
				Phase: phase.Name, Name: def.Name, Status: jobs.Queued, Verification: api.Unverified,
			}
			if options.Nested != "" {
				s.state.Phase = workflow.Name + ": " + phase.Name
			}
			if def.Verify != nil {
				s.state.Verification = api.Pending
			}
			if def.Independent {
				s.state.Items = store.Items{Total: len(def.FanOut), MinPassed: cmp.Or(def.MinPassed, len(def.FanOut))}
			}
			s.show()
			f.steps = append(f.steps, s)
		}
	}
	f.nameFolders()
	return f.execute
}

// execute returns the last step's summary, and the first step's failure. An
// independent step that fails still has the summaries of the items that passed.
func (f *flow) execute(ctx context.Context) (result json.RawMessage, failed error) {
	for i, s := range f.steps {
		passed, err := s.execute(ctx)
		s.finish(err)
		if len(passed) > 0 && s.AllowWrite {
			f.passed[s.Name] = s.candidates(passed)
		}
		summary := summaries(passed)
		if len(passed) > 0 && i == len(f.steps)-1 {
			result, _ = json.Marshal(summary) // a string always encodes
		}
		failure, stepFailed := errors.AsType[*stepFailure](err)
		switch {
		case err == nil:
			f.bound[s.Bind] = summary
		case !stepFailed:
			return nil, err
		case !s.keepGoing || failure.final:
			return result, s.describe(failure)
		default:
			f.bound[s.Bind] = paragraphs(summary, s.headline(failure))
			failed = cmp.Or(failed, error(s.describe(failure)))
		}
	}
	return result, failed
}

// takesTurns reports whether write jobs go one by one in the shared worktree.
func (f *flow) takesTurns() bool { return f.Nested == "" && f.run.Manifest().Place.SharedWorktree }

// readPlace is where a read-only job sees all that earlier steps have done,
// and on a resume nothing that later ones did.
func (f *flow) readPlace() jobs.Workspace {
	switch {
	case f.FollowUp != nil:
		return jobs.Workspace{Mode: jobs.ModeRead, Dirs: f.FollowUp.Dirs}
	case f.shared != nil:
		return jobs.Workspace{Mode: jobs.ModeSharedAt, From: f.shared.Commit}
	case f.takesTurns():
		return jobs.Workspace{Mode: jobs.ModeSharedAt}
	case f.run.Manifest().Place.SharedWorktree:
		return jobs.Workspace{Mode: jobs.ModeSharedRead}
	}
	return jobs.Workspace{Mode: jobs.ModeRead}
}
