package activity

import (
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

const (
	maxLogLine = 4 << 10
	maxPhases  = 1000
)

// touch tells watchers of a change. The caller holds the lock.
func (r *Run) touch() {
	r.revision++
	r.changed.fire()
}

func (j *job) touch() {
	j.run.touch()
	j.revision = j.run.revision
}

// Log adds a line to the run's log.
func (r *Run) Log(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.logLocked(text)
}

func (r *Run) logLocked(text string) {
	r.touch()
	log := append(r.rec.Log, api.LogLine{Seq: r.revision, Time: time.Now(), Text: jobs.Clip(text, maxLogLine)})
	r.rec.Log = log[max(len(log)-api.MaxLogLines, 0):]
}

// AddPhase lists a phase, if it is new.
func (r *Run) AddPhase(title string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addPhase(title)
}

func (r *Run) addPhase(title string) {
	phases := r.rec.Stats.Phases
	if title != "" && len(phases) < maxPhases && !slices.ContainsFunc(phases, func(p api.Phase) bool { return p.Title == title }) {
		r.rec.Stats.Phases = append(phases, api.Phase{Title: title})
		r.touch()
	}
}

// CountNullBranch notes that a script's failed branch became null.
func (r *Run) CountNullBranch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rec.Stats.NullBranches++
	r.touch()
}

// AddStep lists a step, and returns the function that replaces it.
func (r *Run) AddStep(step api.Step) (update func(api.Step)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := len(r.rec.Steps)
	r.rec.Steps = append(r.rec.Steps, step)
	r.addPhase(step.Phase)
	return func(step api.Step) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.rec.Steps[i] = step
		r.touch()
	}
}

// recallSteps shows a recovered run that was being stopped as far as it got.
func (r *Run) recallSteps() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.stoppedAt) == 0 {
		return
	}
	r.rec.Steps = r.stoppedAt
	r.touch()
}

// closeSteps ends the steps that the engine left open. The caller holds the lock.
func (r *Run) closeSteps() {
	for i := range r.rec.Steps {
		switch step := &r.rec.Steps[i]; step.Status {
		case jobs.Queued:
			step.Status = api.Skipped
		case jobs.Running:
			if step.Status = jobs.Cancelled; step.Verification == api.Pending {
				step.Verification = api.NotPassed
			}
		}
	}
}

// Judge records the verdict on the jobs of one attempt.
func (r *Run) Judge(outcomes []Outcome, verdict api.Verification) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, outcome := range outcomes {
		if j := r.byID[outcome.Job]; j != nil {
			j.rec.Verification, j.unsaved = verdict, true
			j.touch()
		}
	}
}

// Since returns the run with only the jobs and log lines that changed after a
// revision, which is zero for all of them. It also returns the revision now,
// and a channel that is closed at the next change.
func (r *Run) Since(revision uint64) (run api.Run, now uint64, changed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run = r.rec.Run
	run.Steps, run.Jobs, run.Log = slices.Clone(run.Steps), []api.Job{}, nil
	for _, j := range r.jobs {
		if j.revision > revision {
			run.Jobs = append(run.Jobs, j.rec.View())
		}
	}
	for _, line := range r.rec.Log {
		if line.Seq > revision {
			run.Log = append(run.Log, line)
		}
	}
	if run.Status == api.Running {
		run.Stats = r.stats()
		run.WaitingOn, run.WaitingDetail = r.waits.describe()
		for _, q := range r.waits.questions {
			run.Questions = append(run.Questions, q.Question)
		}
	}
	return run, r.revision, r.changed.wait()
}

// Tail is the live end of a job's transcript.
type Tail struct {
	// Draft is the reply being written, which follows event After.
	Draft []jobs.Event
	After uint64
	// Appended is closed when there is more, and Done when there never will be.
	Appended, Done <-chan struct{}
}

// Tail returns the live end of a job's transcript, if the run has the job.
func (r *Run) Tail(id string) (Tail, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	j := r.byID[id]
	if j == nil {
		return Tail{}, false
	}
	return Tail{Draft: slices.Clip(j.draft), After: j.rec.Events, Appended: j.appended.wait(), Done: j.done}, true
}
