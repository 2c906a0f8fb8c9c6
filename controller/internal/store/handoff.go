package store

import (
	"encoding/binary"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// Handover is what a laptop knows of a run that a computer's deputy drives. The
// laptop's other records of that run are a copy of the deputy's, as last seen.
type Handover struct {
	// Deputy is the ID of the deputy's store. No other may be sent the run.
	Deputy string `json:"deputy"`
	// Sending says that the deputy has not yet confirmed that it has the run, or its latest resume. The laptop
	// does not drive the run then either, since only the confirmation may have been lost.
	Sending bool `json:"sending,omitempty"`
	// Known says that the deputy has confirmed the run before, and so has its jobs.
	Known bool `json:"known,omitempty"`
	// Keys names the variables whose keys the user has let this laptop send for this run.
	Keys []string `json:"keys,omitempty"`
	// Foreign says that another laptop handed the run off.
	Foreign bool `json:"foreign,omitempty"`
	// Stop says that the user has stopped the run, and the deputy has not yet shown
	// its end. Abandon says that the stop is not to wait for the run's jobs.
	Stop    bool `json:"stop,omitempty"`
	Abandon bool `json:"abandon,omitempty"`
	// Seen is when the copy was last known to be current.
	Seen time.Time `json:"seen_at,omitzero"`
}

// Transcript is all that is stored of a job apart from its record.
type Transcript struct {
	Task    Task          `json:"task"`
	Events  []jobs.Event  `json:"events,omitempty"`
	Answers []jobs.Answer `json:"answers,omitempty"`
}

// Transcript fails with jobs.CodeNotFound for a job that never started, or whose transcript has expired.
func (s *Store) Transcript(job string) (t Transcript, err error) {
	t.Task, err = s.Task(job)
	if err == nil {
		err = s.EachEvent(job, func(e jobs.Event) { t.Events = append(t.Events, e) })
	}
	if err == nil {
		t.Answers, err = list[jobs.Answer](s, bucketAnswers, job)
	}
	return t, err
}

// Transcript adds a job's transcript, as another controller stored it.
func (b *Batch) Transcript(t *Transcript) {
	b.Task(&t.Task)
	for _, e := range t.Events {
		b.Event(t.Task.Spec.ID, e)
	}
	for _, answer := range t.Answers {
		b.Answer(t.Task.Spec.ID, answer)
	}
}

// Copy adds steps, lines and jobs that another controller stored. A job that is
// only queued is left out, since it does not outlast its controller.
func (b *Batch) Copy(run string, steps []Step, log []Line, all []Job) {
	for i, step := range steps {
		b.Step(run, i, step)
	}
	for _, line := range log {
		b.Line(run, line)
	}
	for i := range all {
		if job := &all[i]; job.Status != jobs.Queued {
			b.Job(job)
			b.jobKey(job)
		}
	}
}

// LastEvent is the number of a job's last stored event, or zero.
func (s *Store) LastEvent(job string) (seq uint64, err error) {
	err = s.scan(bucketEvents, prefixOf(job), prefixOf(job), func(key, _ []byte) (bool, error) {
		seq = binary.BigEndian.Uint64(key[len(prefixOf(job)):])
		return true, nil
	})
	return seq, err
}
