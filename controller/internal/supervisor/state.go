package supervisor

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// State is a run as it is now, whether it is running or not.
func (g *Group) State(id string) (snapshot.State, error) {
	if run := g.Running(id); run != nil {
		state, _, _ := run.Since(snapshot.Cursor{})
		return state, nil
	}
	return snapshot.Load(g.options.Store, id)
}

// Record is State without the steps, the log and the jobs.
func (g *Group) Record(id string) (store.Run, error) {
	if run := g.Running(id); run != nil {
		return run.Record(), nil
	}
	return g.options.Store.Run(id)
}

// Record implements Live.
func (r *Run) Record() store.Run { return r.withStats(r.record.current()) }

// Since implements Live.
func (r *Run) Since(seen snapshot.Cursor) (state snapshot.State, now snapshot.Cursor, changed <-chan struct{}) {
	changed = r.changed.Next()
	now, whole := seen.For(r.source)
	// The record is read first: if it says that the run has ended, the jobs are final.
	state = r.record.since(now.Log)
	state.Whole = whole
	state.Jobs, now.Jobs = r.jobs.Since(now.Jobs)
	if len(state.Log) > 0 {
		now.Log = state.Log[len(state.Log)-1].Seq
	}
	if state.Status == api.Running {
		state.Run, state.Holdup, state.Questions = r.withStats(state.Run), r.Holdup(), r.questions.Open()
	}
	return state, now, changed
}

func (r *Run) withStats(rec store.Run) store.Run {
	if rec.Status == api.Running {
		rec.Stats = withRunStats(r.jobs.Stats(rec.Stats.Phases), &rec, time.Now())
		rec.Cost = rec.Stats.Cost
	}
	return rec
}

// Attend implements Live.
func (r *Run) Attend() (leave func()) { return r.questions.Attend() }

// Decide implements Live.
func (r *Run) Decide(_ context.Context, answer api.Answer) (bool, error) {
	return r.questions.Decide(answer), nil
}

// Tail returns the live end of a job's transcript, if the run has the job.
func (r *Run) Tail(job string) (activity.Tail, bool) { return r.jobs.Tail(job) }
