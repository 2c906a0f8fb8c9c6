package stub

import (
	"cmp"
	"crypto/rand"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// runCopy is the laptop's copy of a run. Its methods return a new one, and leave it as it is.
type runCopy struct {
	snapshot.State
	// lacks names the keys that the deputy is without.
	lacks []string
	// theirs is how much of the deputy's record the copy has. The next call asks only for what follows it.
	theirs snapshot.Cursor
	// source and revision make the cursors of the laptop's own watchers. revisions
	// has, for each job, the revision at which it last changed.
	source    string
	revision  uint64
	revisions []uint64
	// ending says that the run's end is being stored, and nothing may follow that.
	ending bool
}

func newCopy(stored snapshot.State) runCopy {
	return runCopy{State: stored, source: rand.Text(), revision: 1, revisions: slices.Repeat([]uint64{1}, len(stored.Jobs))}
}

func (c runCopy) since(seen snapshot.Cursor) (snapshot.State, snapshot.Cursor) {
	state := c.State
	seen, state.Whole = seen.For(c.source)
	state.Log, state.Jobs = snapshot.LinesAfter(c.Log, seen.Log), nil
	for i, job := range c.Jobs {
		if c.revisions[i] > seen.Jobs {
			state.Jobs = append(state.Jobs, job)
		}
	}
	if len(state.Log) > 0 {
		seen.Log = state.Log[len(state.Log)-1].Seq
	}
	seen.Jobs = c.revision
	return state, seen
}

// with returns the copy after an update, and adds to b the writes that store it. A stop is kept, and sent with
// each call, until the run has ended: a deputy that dies with its disk full forgets one.
func (c runCopy) with(update handoff.Update, b *store.Batch) runCopy {
	own, handover := c.Run, *c.Handover
	handover.Sending, handover.Known = false, true
	handover.Seen = time.Now()
	if update.Run.Status != api.Running {
		handover.Stop, handover.Abandon = false, false
	}
	c.Run = Localize(update, own.Manifest.Place, handover)
	c.Created = own.Created
	c.StopRequested = c.StopRequested || handover.Stop
	if update.Manifest == nil {
		c.Manifest = own.Manifest
	} else {
		// The settings name commands that this laptop runs and addresses that it calls, so a computer must not replace them.
		c.Manifest.Settings = cmp.Or(own.Manifest.Settings, c.Manifest.Settings)
		b.Manifest(&c.Manifest)
	}
	b.Run(&c.Run)

	if update.Whole {
		// A deputy that has restarted may not have every job that it showed before.
		b.ClearProgress(c.ID)
		b.ClearJobs(c.ID, c.Jobs)
		c.Log, c.Jobs, c.revisions = nil, nil, nil
		c.source = rand.Text() // so the laptop's own watchers start over too
	}
	for i := range update.Jobs {
		update.Jobs[i].Run, update.Jobs[i].Computer = c.ID, c.Computer
	}
	changedSteps := update.Steps
	if !update.Whole && slices.EqualFunc(c.Steps, update.Steps, store.Step.Equal) {
		changedSteps = nil
	}
	b.Copy(c.ID, changedSteps, update.Log, update.Jobs)
	c.Log = slices.Concat(c.Log, update.Log)
	c.Log = c.Log[max(len(c.Log)-api.MaxLogLines, 0):]
	c.Steps, c.Holdup, c.Questions = update.Steps, update.Holdup, update.Questions
	c.lacks = update.Lacks
	c.theirs = update.Cursor
	c.ending = false
	return c.withJobs(update.Jobs)
}

// Localize is the record in an update as this laptop keeps it: under its own
// name for the computer, and in its own project.
func Localize(update handoff.Update, place manifest.Place, handover store.Handover) store.Run {
	run := update.Run
	run.Computer, run.Project = place.Computer.Name, place.Project
	run.TaskType = api.WorkflowParent
	run.Handover = &handover
	if update.Manifest != nil {
		run.Manifest = *update.Manifest
		run.Manifest.Run = run.ID
		run.Manifest.Place.Computer, run.Manifest.Place.Project = place.Computer, place.Project
		if settings := run.Manifest.Settings; settings != nil {
			settings.Notify = config.Notify{}
		}
	}
	return run
}

// withJobs adds jobs, or replaces those of the same order.
func (c runCopy) withJobs(changed []store.Job) runCopy {
	c.revision++
	c.Jobs, c.revisions = slices.Clone(c.Jobs), slices.Clone(c.revisions)
	for _, job := range changed {
		i, known := slices.BinarySearchFunc(c.Jobs, job.Order, func(j store.Job, order uint64) int { return cmp.Compare(j.Order, order) })
		if !known {
			c.Jobs, c.revisions = slices.Insert(c.Jobs, i, job), slices.Insert(c.revisions, i, 0)
		}
		c.Jobs[i], c.revisions[i] = job, c.revision
	}
	return c
}

// ended is the copy of a run that ends with no word from its deputy, and adds its writes to b.
func (c runCopy) ended(end func(*store.Run), b *store.Batch) runCopy {
	end(&c.Run)
	c.Ended = cmp.Or(c.Ended, time.Now())
	c.Holdup, c.Questions = snapshot.Holdup{}, nil
	unwitnessed := jobs.Failure(jobs.Errorf(jobs.CodeLost, "%s never told how this job ended", c.Computer))
	var lost []store.Job
	for _, job := range c.Jobs {
		if !job.Status.Terminal() {
			job.Status, job.Result = jobs.Lost, &unwitnessed
			job.Doing = ""
			job.Ended = c.Ended
			lost = append(lost, job)
		}
	}
	agents := &c.Stats.Agents
	agents.Failed += agents.Running + agents.Queued
	agents.Running, agents.Queued = 0, 0
	c.Steps = slices.Clone(c.Steps)
	for i := range c.Steps {
		c.Steps[i].Close()
	}
	b.Run(&c.Run)
	b.Copy(c.ID, c.Steps, nil, lost)
	return c.withJobs(lost)
}
