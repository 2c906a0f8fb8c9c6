package activity

import (
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/manager"
)

// A job that needs GPUs is sent to its computer, and waits there for its jobs.Seat: a node, and
// devices on it. Until then it is unseated, which is stored as running, but shown and treated as queued.

// enqueue puts a new job in its computer's queue. A subagent skips that, since its parent has a slot and waits for
// it. So does a conversation's turn, since the user waits for it.
func (s *Set) enqueue(call Call) *manager.Slot {
	switch {
	case call.Parent != "" || call.Turn != "":
		return s.options.Manager.Occupy()
	case call.Spec.GPUs > 0:
		return s.options.Manager.EnqueueForGPUs()
	}
	return s.options.Manager.Enqueue()
}

// reoccupy gives its slot back to a job that an earlier controller sent off.
func (j *job) reoccupy() *manager.Slot {
	slot := j.set.options.Manager.Occupy()
	if j.rec.Unseated {
		slot.StandAside()
	}
	return slot
}

// applySeat takes from an event what the job waits for, or what it was given. The caller holds the lock.
func (j *job) applySeat(e jobs.Event) {
	if e.Kind != jobs.EventWaiting && e.Kind != jobs.EventStarted {
		return
	}
	if e.Seat != nil {
		j.rec.Node, j.rec.GPUs = firstWords(e.Seat.Node), nil
		for _, id := range e.Seat.GPUs[:min(len(e.Seat.GPUs), jobs.MaxGPUs)] {
			j.rec.GPUs = append(j.rec.GPUs, firstWords(id))
		}
	}
	j.rec.Unseated, j.rec.WaitingFor = e.Waits(), ""
	if e.Waits() {
		j.rec.WaitingFor = firstWords(e.Text)
	}
	if e.Kind == jobs.EventWaiting && e.Seq > 1 { // the wait is no part of the job's time
		j.rec.Started = j.rec.Started.Add(min(max(e.Time.Sub(j.began), 0), max(time.Since(j.rec.Started), 0)))
	}
	if j.rec.Unseated && j.set.halt != nil {
		j.withdraw()
	}
}

// withdraw takes an unseated job out of its computer's queue, since the run is pausing. Only
// the computer knows whether it still waits, so this is no cancel. The caller holds the lock.
func (j *job) withdraw() {
	s := j.set
	j.withdrawing = true
	id, why := j.rec.ID, jobs.Errorf(jobs.CodeCancelled, "not started: %s", s.halt.Message)
	s.driving.Go(func() {
		// The link retries for as long as the job is followed. Any other failure shows in Follow.
		_ = s.options.Host.Answer(s.options.Following, id, jobs.Answer{Question: jobs.SeatQuestion, Error: why})
	})
}

// OnlyWaitsForGPUs reports whether some job waits for GPUs, and none is at work.
func (s *Set) OnlyWaitsForGPUs() (waits bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.rec.Status == jobs.Running && !j.rec.Unseated {
			return false
		}
		waits = waits || j.rec.Status == jobs.Running
	}
	return waits
}
