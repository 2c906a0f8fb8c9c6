package supervisor

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// record is a running run's record, manifest, steps and log. Each change is
// queued for the store as it is made, ahead of any job that depends on it.
type record struct {
	db      *store.Store
	life    context.Context
	changed *activity.Signal

	mu       sync.Mutex
	run      store.Run
	progress progress
	// sealed says that the run's end is being stored, and nothing may follow that.
	sealed bool
	// detached says that a hand-off has taken the run as it is stored.
	detached bool
}

func newRecord(life context.Context, db *store.Store, changed *activity.Signal, stored snapshot.State) *record {
	return &record{db: db, life: life, changed: changed, run: stored.Run, progress: newProgress(stored)}
}

// change calls apply under the lock, and queues what that adds to the batch. It returns nil if apply reports no
// change, or if the record takes no more: the run has ended or been detached, or the controller is ending. An
// engine sees only errors then, so what it says is not worth keeping.
func (r *record) change(apply func(*store.Batch) bool) *store.Commit {
	r.mu.Lock()
	defer r.mu.Unlock()
	var b store.Batch
	if r.sealed || r.life.Err() != nil || !apply(&b) {
		return nil
	}
	r.changed.Fire()
	return r.db.Write(&b)
}

func (r *record) current() store.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.run
}

// Manifest is the run's, with all that has been found so far.
func (r *record) Manifest() manifest.Manifest { return r.current().Manifest }

// Epoch counts the run's resumes.
func (r *record) Epoch() int { return r.current().Epoch }

// requestStop queues the write that marks the run as stopped. It returns nil if it is too late for that.
func (r *record) requestStop(abandon bool) *store.Commit {
	return r.change(func(b *store.Batch) bool {
		r.run.StopRequested = true
		r.run.Abandoned = r.run.Abandoned || abandon
		b.Run(&r.run)
		return true
	})
}

// finish stores the run's end together with b, and only then shows it: nobody
// hears of an end that a crash could take back. It waits through a full disk,
// and reports false if the controller ends first.
func (r *record) finish(b *store.Batch, end ending, stats store.Stats, post func(*store.Batch, snapshot.State) (send func())) bool {
	if pause, paused := errors.AsType[*activity.Pause](end.err); paused && pause.Kind == activity.KindBug {
		r.Note(pause.Message + "\n" + pause.Stack)
	}
	final, steps, sealed := r.seal()
	if !sealed {
		return false
	}
	final.Ended = time.Now()
	final.Result, final.Change = end.result, end.change
	final.Status, final.Failure = outcome(end.err, final.StopRequested)
	final.Weakened = end.weakened
	settleDelivery(&final)
	final.Stats = withRunStats(stats, &final, final.Ended)
	final.Cost = stats.Cost
	final.FailedBranches = final.Stats.NullBranches
	final.AllJobsFailed = stats.Agents.Failed > 0 && stats.Agents.Completed == 0
	for i := range steps {
		final.FailedItems += steps[i].Items.Failed
		if steps[i].Close() {
			b.Step(final.ID, i, steps[i])
		}
	}
	b.Run(&final)
	send := post(b, snapshot.State{Run: final, Steps: steps})
	stored := r.conclude(b, final, steps)
	if stored {
		send()
	}
	return stored
}

// forget removes the run and its jobs from the store, in place of finish.
func (r *record) forget(all []store.Job) bool {
	final, steps, _ := r.seal()
	final.Status = api.Cancelled
	var b store.Batch
	b.Forget(final.Summary, all)
	return r.conclude(&b, final, steps)
}

// seal closes the record to changes, and returns it for the run's end to be written. It reports false if a
// hand-off has detached the run, whose end is then not this engine's to write.
func (r *record) seal() (_ store.Run, _ []store.Step, sealed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sealed = true
	return r.run, slices.Clone(r.progress.steps), !r.detached
}

// detach gives the run up to a hand-off, and calls letGo to end its engine. It reports false if the run's end is
// being stored, if it is detached already, or if the controller is ending.
func (r *record) detach(letGo func()) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.sealed || r.life.Err() != nil {
		return false
	}
	r.detached = true
	letGo()
	return true
}

func (r *record) isDetached() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.detached
}

// conclude stores b, and then shows final as the run's record. It reports false if the controller ends first.
func (r *record) conclude(b *store.Batch, final store.Run, steps []store.Step) bool {
	err := r.db.Write(b).Wait(r.life)
	if r.life.Err() != nil {
		return false
	}
	if err != nil { // something in it cannot be encoded, so the least is stored
		final.Status, final.Result = api.Paused, nil
		final.Failure = &store.Failure{Kind: activity.KindBug, Message: err.Error()}
		var least store.Batch
		least.Run(&final)
		return r.conclude(&least, final, steps)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.run, r.progress.steps = final, steps
	r.changed.Fire()
	return true
}

// outcome is the status that an engine's error gives a run.
func outcome(err error, stopRequested bool) (api.RunStatus, *store.Failure) {
	pause, paused := errors.AsType[*activity.Pause](err)
	failure, described := errors.AsType[*api.Failure](err)
	switch {
	case err == nil:
		return api.Completed, nil
	case stopRequested:
		return api.Cancelled, nil
	case paused:
		return api.Paused, storedFailure(&pause.Failure)
	case described:
		return api.Failed, storedFailure(failure)
	}
	return api.Failed, &store.Failure{Kind: string(jobs.CodeOf(err)), Message: err.Error()}
}

func storedFailure(f *api.Failure) *store.Failure {
	return &store.Failure{Kind: f.Kind, Message: f.Message, Job: f.Job, Line: f.Line, Stack: f.Stack}
}

// withRunStats adds to the sums of a run's jobs what only its record knows.
func withRunStats(stats store.Stats, run *store.Run, now time.Time) store.Stats {
	stats.NullBranches = run.Stats.NullBranches
	stats.DurationMS = (run.Before + now.Sub(run.EpochBegan)).Milliseconds()
	return stats
}
