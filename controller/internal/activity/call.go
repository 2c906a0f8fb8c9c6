package activity

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Call is a workflow's request for one job's result.
type Call struct {
	// Path places the call in its workflow, the same on every replay.
	Path               string
	Label, Phase, Step string
	Role               api.Role
	TaskType           api.TaskType
	// Attempt is a verified step's. Zero counts the tries at this call.
	Attempt int
	// Parent is the job that asked for a subagent.
	Parent string
	// Turn makes the call a conversation's turn, and is the id of its job. The
	// call is known by that alone, and waits behind no other job.
	Turn string

	Choice config.Choice
	// Spec has what the workflow decides. The run adds the ids, the model,
	// the root, the permissions, the environment and the default limits.
	Spec jobs.Spec
	// Salt is whatever else the result depends on, such as a commit.
	Salt string
	// Admitted says that the engine has checked the budget for this call.
	// Otherwise it is checked when the job is about to start.
	Admitted bool
	// Trusted marks a command of packetflow's own, which needs no sandbox.
	Trusted bool
}

// hash covers all that decides a call's result, and not how it is labelled.
func (c Call) hash() string {
	if c.Turn != "" {
		return c.Turn
	}
	inputs := c.Spec
	inputs.Driver, inputs.Workspace.Dirs = c.Choice.Driver, nil
	inputs.Model = jobs.Model{Provider: c.Choice.Model.Provider, Name: c.Choice.Model.Name, Effort: c.Spec.Model.Effort}
	sum := sha256.New()
	// Only a schema could fail to encode, and that has been parsed before.
	_ = json.NewEncoder(sum).Encode(struct {
		Spec jobs.Spec
		Role api.Role
		Salt string
	}{inputs, c.Role, c.Salt})
	return hex.EncodeToString(sum.Sum(nil))
}

// NewID returns a random id with a prefix, such as "wf_k3x9q2ab".
func NewID(prefix string, length int) string {
	return prefix + strings.ToLower(rand.Text()[:length])
}

// Pending is a call that has been made.
type Pending struct{ job *job }

// Outcome is how a call ended.
type Outcome struct {
	Job, Label string
	jobs.Result
}

// Start makes a call, and does not block. Calls that are equal must be made in
// the same order on every replay. The error ends the engine: the run has been
// stopped or halted.
func (r *Run) Start(call Call) (Pending, error) {
	hash := call.hash()
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := context.Cause(r.working); err != nil {
		return Pending{}, err
	}
	index := r.calls
	r.calls++

	previous := claim(r.unclaimed, hash, func(j *job) bool { return j.rec.CallPath == call.Path })
	if previous != nil && (previous.rec.Status == jobs.Completed || previous.rec.Epoch == r.rec.Epoch) {
		previous.rec.Cached = previous.rec.Cached || previous.rec.Epoch < r.rec.Epoch
		previous.place(call, index)
		return Pending{previous}, nil
	}
	var earlier store.Job
	if previous == nil {
		earlier = claim(r.reusable, hash, func(j store.Job) bool { return j.CallPath == call.Path })
	}
	if r.halt != nil && earlier.ID == "" {
		return Pending{}, r.halt
	}

	j := r.newJob(call, hash, previous)
	j.place(call, index)
	if earlier.ID != "" {
		j.adopt(earlier)
		return Pending{j}, nil
	}
	r.count(j)
	j.task, j.admitted = r.task(j.rec.ID, call), call.Admitted
	if call.Parent != "" || call.Turn != "" {
		r.drive(j, r.Manager.Occupy())
	} else {
		r.drive(j, r.Manager.Enqueue())
	}
	return Pending{j}, nil
}

// claim takes from a pool the entry with this hash that is at the same place,
// or else the first. It returns the zero value if there is none.
func claim[T any](pool map[string][]T, hash string, samePlace func(T) bool) (found T) {
	entries := pool[hash]
	if len(entries) == 0 {
		return found
	}
	i := max(slices.IndexFunc(entries, samePlace), 0)
	found = entries[i]
	pool[hash] = slices.Delete(entries, i, i+1)
	return found
}

func (r *Run) newJob(call Call, hash string, previous *job) *job {
	id := cmp.Or(call.Turn, NewID("job_", 10))
	rec := store.Job{
		Job: api.Job{
			ID: id, Role: cmp.Or(call.Role, api.Work), Attempt: cmp.Or(call.Attempt, 1), Status: jobs.Queued,
			Run: r.rec.ID, Computer: r.rec.Computer, TaskType: cmp.Or(call.TaskType, api.WorkflowChild),
			Parent: cmp.Or(call.Parent, r.rec.ID), Depth: 1, Activity: id, InputHash: hash, Model: call.Choice.String(),
		},
		Epoch: r.rec.Epoch, Mode: call.Spec.Workspace.Mode,
	}
	if len(r.jobs) > 0 {
		rec.Order = r.jobs[len(r.jobs)-1].rec.Order + 1
	}
	if previous != nil {
		rec.Activity, rec.Attempt = previous.rec.Activity, cmp.Or(call.Attempt, previous.rec.Attempt+1)
	}
	if parent := r.byID[call.Parent]; parent != nil {
		rec.Depth = parent.rec.Depth + 1
	} else if rec.TaskType == api.NestedWorkflowChild {
		rec.Depth = 2
	}
	return r.add(rec, previous)
}

// task completes a call's spec, apart from the user's environment.
func (r *Run) task(id string, call Call) store.Task {
	s, limits := call.Spec, r.Config.Limits
	s.ID, s.Run, s.Label, s.Driver = id, r.rec.ID, call.Label, call.Choice.Driver
	s.Model, s.Model.Effort = call.Choice.Model, call.Spec.Model.Effort
	s.Workspace.Root = r.rec.Root
	s.Timeout = cmp.Or(s.Timeout, limits.JobTimeout.Duration)
	if s.Driver == jobs.DriverModel {
		s.MaxTurns = cmp.Or(s.MaxTurns, limits.MaxTurns)
	}
	s.Permissions = r.Config.Permissions(r.rec.Computer, s.Workspace.Mode == jobs.ModeCheckout)
	if call.Trusted {
		s.Permissions.Unconfined = jobs.Allow
	}
	return store.Task{Spec: s, Gateway: call.Choice.Gateway}
}

// Wait returns once the job has ended, however it did. The error ends the
// engine: the run has been stopped, or must pause.
func (p Pending) Wait() (Outcome, error) {
	j, r := p.job, p.job.run
	<-j.done
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count(j)
	if err := context.Cause(r.working); err != nil {
		return Outcome{}, err
	}
	if pause := new(Pause); j.rec.Store == "" && errors.As(context.Cause(j.stop), &pause) {
		return Outcome{}, pause
	}
	if pause := j.pause(); pause != nil {
		r.haltLocked(pause)
		return Outcome{}, r.halt
	}
	return Outcome{Job: j.rec.ID, Label: j.rec.Label, Result: *j.rec.Result}, nil
}

// Cancel asks the job to end. Wait confirms it.
func (p Pending) Cancel(reason string) { p.job.cancel(jobs.Errorf(jobs.CodeCancelled, "%s", reason)) }

// Reuse offers an earlier run's completed jobs to this run's calls.
func (r *Run) Reuse(earlier []store.Job) {
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := map[string]bool{}
	for _, j := range r.jobs {
		taken[j.rec.Origin] = true
	}
	for _, j := range earlier {
		if j.Status == jobs.Completed && !taken[cmp.Or(j.Origin, j.ID)] {
			r.reusable[j.InputHash] = append(r.reusable[j.InputHash], j)
		}
	}
}
