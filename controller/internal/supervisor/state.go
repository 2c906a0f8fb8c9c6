package supervisor

import (
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/placement"
)

// State is all that is known of a run at one time.
type State struct {
	store.Run
	Steps []store.Step
	Log   []store.Line
	Jobs  []store.Job
	// Holdup and Questions are a running run's.
	Holdup    Holdup
	Questions []api.Question
}

func (s *State) loadProgress(db *store.Store) (err error) {
	s.Steps, err = db.Steps(s.ID)
	if err == nil {
		s.Log, err = db.Log(s.ID)
	}
	return err
}

// State is a run as it is now, whether it is running or not.
func (g *Group) State(id string) (state State, err error) {
	if run := g.Running(id); run != nil {
		state, _, _ = run.Since(Cursor{})
		return state, nil
	}
	db := g.options.Store
	state.Run, err = db.Run(id)
	if err == nil {
		state.Jobs, err = db.Jobs(id)
	}
	if err == nil {
		err = state.loadProgress(db)
	}
	return state, err
}

// Record is State without the steps, the log and the jobs.
func (g *Group) Record(id string) (store.Run, error) {
	if run := g.Running(id); run != nil {
		return run.withStats(run.record.current()), nil
	}
	return g.options.Store.Run(id)
}

// Cursor is how much of a run a watcher has seen. The zero value is nothing.
type Cursor struct{ jobs, log uint64 }

// Since returns the run with only the jobs and log lines that are new or changed
// after a cursor, the cursor now, and a channel that is closed at the next change.
func (r *Run) Since(seen Cursor) (state State, now Cursor, changed <-chan struct{}) {
	changed = r.changed.Next()
	// The record is read first: if it says that the run has ended, the jobs are final.
	state, now = r.record.since(seen.log), seen
	state.Jobs, now.jobs = r.jobs.Since(seen.jobs)
	if len(state.Log) > 0 {
		now.log = state.Log[len(state.Log)-1].Seq
	}
	if state.Status == api.Running {
		state.Run, state.Holdup, state.Questions = r.withStats(state.Run), r.Holdup(), r.questions.Open()
	}
	return state, now, changed
}

func (r *Run) withStats(rec store.Run) store.Run {
	if rec.Status == api.Running {
		rec.Stats = withRunStats(r.jobs.Stats(rec.Stats.Phases), &rec, time.Now())
	}
	return rec
}

// Summary is the run as lists show it.
func (r *Run) Summary() store.Summary { return r.record.current().Summary }

// Computer is where the run was placed.
func (r *Run) Computer() placement.Computer { return r.record.Manifest().Place.Computer }

// Questions are the run's requests for permission.
func (r *Run) Questions() *activity.Questions { return r.questions }

// Tail returns the live end of a job's transcript, if the run has the job.
func (r *Run) Tail(job string) (activity.Tail, bool) { return r.jobs.Tail(job) }
