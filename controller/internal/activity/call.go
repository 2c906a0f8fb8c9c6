package activity

import (
	"cmp"
	"crypto/rand"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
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
	// Folder and Nested are as in store.Position.
	Folder, Nested string
	// Attempt is the number that a verified step gives this try. If it is zero, the tries at the call are counted.
	Attempt int
	// Parent is the job that asked for a subagent.
	Parent string
	// Turn makes the call a conversation's turn, and is the id of its job. The
	// call is known by that alone, and waits behind no other job.
	Turn string
	// Judges is the work that a verifier is to judge.
	Judges []Outcome
	// Continues is the id of an ended job that this one goes on from. It starts with
	// that job's files, ignored ones too, and its Change has the same Base. A model or
	// a coding agent goes on with the conversation, whose next message is Spec.Prompt.
	// If the conversation cannot be had, the prompt is Anew, which must stand alone.
	Continues, Anew string
	// From starts the job at a change, and not at the run's base, which stays its own
	// Change's Base. Spec.Workspace needs only the Mode. A reader gets a copy that it cannot
	// write, and with ModeCopy one that it can. With Continues, give the same From as
	// that job had. It has no effect on a verifier that Judges write jobs.
	//
	// A model's write job is given the source's conflicts, and fails if it leaves any.
	// Any other job fails on them without starting. Both failures have jobs.CodeConflict.
	// A write job in the shared worktree fails too, unless that is at the source already.
	From *Source
	// MayLeaveConflicts has such a job complete all the same, since the engine will
	// judge it by Outcome.Unresolved. A replay repeats a failed job, but not a rejected one.
	MayLeaveConflicts bool

	Choice config.Choice
	// Spec is the job as the engine words it. The run adds the ids, the model,
	// the root, the permissions, the environment and the default limits.
	Spec jobs.Spec
	// ServerTools join Spec.AskedTools as the job starts. Asked.Tools must have their names.
	ServerTools config.ToolChoice
	// Asked is the user's part of Spec, by which a stored job is recognised.
	Asked Asked
	// Salt is whatever else the result depends on, such as a commit.
	Salt string
	// Admitted says that the engine has checked the token budget for this call. Otherwise it is checked when the
	// job is about to start.
	Admitted bool
	// Trusted marks a command of packetflow's own, which needs no sandbox.
	Trusted bool
}

// NewID returns a random id with a prefix, such as "wf_k3x9q2ab".
func NewID(prefix string, length int) string {
	return prefix + strings.ToLower(rand.Text()[:length])
}

// Pending is a call that has been made.
type Pending interface {
	// Wait returns once the job has ended, however it did. The error ends the
	// engine: the run has been stopped, or must pause.
	Wait() (Outcome, error)
	// Cancel asks the job to end. Wait confirms it.
	Cancel(reason string)
}

// Outcome is how a call ended.
type Outcome struct {
	Job, Label string
	// Folder is the place of its outputs in $PACKETFLOW_IN, if it is a TOML step's job.
	Folder string
	// Cached says that the job ran before the latest resume, or in the run that this one reuses.
	Cached bool
	jobs.Result
}

// Failure is the outcome of a job that did not complete, as the reason that a run failed.
func (o Outcome) Failure() *api.Failure {
	return &api.Failure{Kind: string(o.Error.Code), Message: o.Error.Message, Job: o.Job}
}

// Unresolved says which conflicts the job has left in its change. It is nil if there are none.
func (o Outcome) Unresolved() *jobs.Error { return unresolved(o.Change) }

// Start makes a call, and does not block. Calls that are equal must be made in
// the same order on every replay. The error ends the engine: the run has been
// stopped or halted.
func (s *Set) Start(call Call) (Pending, error) {
	m := s.options.Owner.Manifest()
	call, err := s.withOrigin(call)
	if err != nil {
		return nil, err
	}
	call, refusal := s.place(withInputs(&m, call).withVariables(m.Env))
	hash, taskHash := call.hash(m.Replay), call.taskHash()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.options.interruption(); err != nil {
		return nil, err
	}
	position := store.Position{Label: call.Label, Phase: call.Phase, Step: call.Step, CallPath: call.Path, CallIndex: s.calls}
	position.Folder, position.Nested = call.Folder, call.Nested
	s.calls++
	s.options.Owner.AddPhase(call.Phase)

	previous := claim(s.unclaimed, hash, func(j *job) bool { return j.rec.CallPath == call.Path })
	if previous == nil {
		previous = s.claimUnfinished(call.Path, taskHash)
	}
	if previous != nil && previous.stands() {
		previous.serveAgain(position)
		return previous, nil
	}
	if previous == nil && len(s.reusable) > 0 {
		samePlace := func(j store.Job) bool { return j.CallPath == call.Path }
		if earlier := claim(s.reusable, call.hash(s.options.ReusableReplay), samePlace); earlier.ID != "" {
			j := s.add(s.newRecord(&m, call, hash, position, nil), nil)
			j.adopt(earlier)
			return j, nil
		}
	}
	if s.halt != nil {
		return nil, s.halt
	}

	j := s.add(s.newRecord(&m, call, hash, position, previous), previous)
	if refusal != nil {
		j.refuse(refusal)
		return j, nil
	}
	call = s.brief(call)
	j.task = newTask(&m, j.rec.ID, call)
	j.admitted = call.Admitted
	j.succession = s.succeed(call, previous)
	j.rec.TaskHash = taskHash
	j.task.Spec.Earlier = j.earlierOutputs()
	if j.succession != nil {
		j.rec.Continues = j.succession.from.ID
	}
	j.prepareAllowance()
	s.count(j)
	s.judge(call.Judges, api.Pending)
	s.drive(j, s.enqueue(call))
	return j, nil
}

// withOrigin makes a call's result depend on the job that it goes on from.
func (s *Set) withOrigin(call Call) (Call, error) {
	if call.Continues == "" {
		return call, nil
	}
	s.mu.Lock()
	from := origin(s.ended(call.Continues))
	s.mu.Unlock()
	if from == "" {
		return call, Pausef(KindBug, "packetflow has a bug: %s is to go on from %s, which has not ended", call.Label, call.Continues)
	}
	call.Salt += "\x00continues " + from
	return call, nil
}

// stands reports whether a stored job answers its call in a replay: it completed, or else it failed or still runs
// in this epoch. Any other is tried again. The caller holds the lock.
func (j *job) stands() bool {
	return j.rec.Status == jobs.Completed || j.rec.Epoch == j.set.options.Epoch && !j.rec.Withdrawn
}

// Stored gives the status of the job that would answer a call, and makes no call. It is empty if Start would begin a new one.
func (s *Set) Stored(call Call) jobs.Status {
	m := s.options.Owner.Manifest()
	call, err := s.withOrigin(call)
	if err != nil {
		return ""
	}
	call, _ = s.place(withInputs(&m, call).withVariables(m.Env))
	hash := call.hash(m.Replay)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.unclaimed[hash] {
		if j.rec.CallPath == call.Path && j.stands() {
			return j.rec.Status
		}
	}
	return ""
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

// newRecord is the record of the next attempt at a call.
func (s *Set) newRecord(m *manifest.Manifest, call Call, hash string, position store.Position, previous *job) store.Job {
	id := cmp.Or(call.Turn, NewID("job_", 10))
	rec := store.Job{
		ID: id, Run: m.Run, Computer: m.Place.Computer.Name, Position: position, Status: jobs.Queued, Epoch: s.options.Epoch,
		Role: cmp.Or(call.Role, api.Work), TaskType: cmp.Or(call.TaskType, api.WorkflowChild), Parent: cmp.Or(call.Parent, m.Run), Depth: 1,
		Activity: id, Attempt: cmp.Or(call.Attempt, 1), InputHash: hash, Model: call.Choice.String(), Mode: call.Spec.Workspace.Mode,
		MayLeaveConflicts: call.MayLeaveConflicts, Cost: store.Cost{Known: true},
	}
	if start := call.Spec.Workspace.Start; start != nil {
		rec.Start = &jobs.Start{Base: start.Base, Commit: start.Commit}
	}
	if len(s.jobs) > 0 {
		rec.Order = s.jobs[len(s.jobs)-1].rec.Order + 1
	}
	if previous != nil {
		rec.Activity, rec.Attempt = previous.rec.Activity, cmp.Or(call.Attempt, previous.rec.Attempt+1)
	}
	if parent := s.byID[call.Parent]; parent != nil {
		rec.Depth = parent.rec.Depth + 1
	} else if rec.TaskType == api.NestedWorkflowChild {
		rec.Depth = 2
	}
	return rec
}

// newTask completes a call's spec, apart from the user's environment.
func newTask(m *manifest.Manifest, id string, call Call) store.Task {
	s, limits := call.Spec, m.Settings.Limits
	s.ID, s.Run, s.Label, s.Driver = id, m.Run, call.Label, call.Choice.Driver
	s.Model = call.Choice.Model
	s.Model.Effort = call.Spec.Model.Effort
	s.Workspace.Root = m.Place.Root
	if s.Workspace.Mode == jobs.ModeRead && len(s.Workspace.Dirs) > 0 {
		s.Workspace.Commits = commitsOf(call.Judges)
	}
	if m.FollowUp != nil && m.FollowUp.LastWork() != nil {
		s.Workspace.BaseOf = m.BuildsOn()
	} else if m.FollowUp != nil && s.Workspace.Mode == jobs.ModeRead {
		s.Workspace.Start = m.FollowUp.From
	}
	s.Timeout = cmp.Or(s.Timeout, limits.JobTimeout.Duration)
	if s.Driver != jobs.DriverShell {
		s.MaxTurns = cmp.Or(s.MaxTurns, limits.MaxTurns)
	}
	s.Permissions = m.Settings.Permissions(m.Place.Computer.Name, s.Workspace.Mode == jobs.ModeCheckout)
	if call.Trusted {
		s.Permissions.Unconfined = jobs.Allow
	}
	return store.Task{Spec: s, Gateway: call.Choice.Gateway, ServerTools: call.ServerTools}
}

func commitsOf(work []Outcome) (commits []string) {
	for _, outcome := range work {
		if outcome.Change != nil {
			commits = append(commits, outcome.Change.Commit)
		}
	}
	return commits
}
