package activity

import (
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

var errJobStopped = jobs.Errorf(jobs.CodeCancelled, "the job was stopped")

// StopJob cancels one job, and returns a channel that is closed when it has
// ended. The workflow sees a failed call. stored tells when the stop would
// survive a restart; it is nil if there is nothing to store.
func (s *Set) StopJob(id string) (done <-chan struct{}, stored *store.Commit, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	j := s.byID[id]
	if j == nil {
		return nil, nil, jobs.Errorf(jobs.CodeNotFound, "the run has no job %s", id)
	}
	return j.done, j.requestStop(), nil
}

// StopJobs cancels every job that has not ended.
func (s *Set) StopJobs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		j.requestStop()
	}
}

func (j *job) requestStop() *store.Commit {
	defer j.cancel(errJobStopped)
	if j.rec.Status != jobs.Running {
		return nil
	}
	if j.set.options.Controller.Err() != nil {
		return nil // the job's record may be another controller's by now
	}
	j.rec.StopRequested = true
	return j.save(&store.Batch{})
}
