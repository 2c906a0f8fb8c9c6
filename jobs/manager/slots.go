package manager

import (
	"slices"
	"sync"
)

// Manager bounds the jobs that run at once on one computer, over all runs.
// The zero value admits none until SetLimit.
type Manager struct {
	mu      sync.Mutex
	limit   int
	running int
	queue   []*Slot
	// aside counts the jobs that wait for GPUs on the computer, and so hold no slot.
	aside int
	// arriving is a job for GPUs that has its slot, and not yet its place in the
	// computer's queue. There is one at a time, which keeps that queue in order.
	arriving *Slot
}

// MaxAside bounds the jobs that are sent to wait for GPUs, since each keeps a
// stream and some files open. Further ones stay in the queue, where others pass them.
const MaxAside = 64

// Slot is a job's place: first in the queue, then among the running.
type Slot struct {
	manager *Manager
	granted chan struct{}
	// forGPUs and atOnce say that it is from EnqueueForGPUs, or from Occupy.
	forGPUs, atOnce bool
	// aside needs the manager's lock.
	aside bool
}

// SetLimit changes the bound. Jobs that are over it are left to finish.
func (m *Manager) SetLimit(limit int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = limit
	m.grant()
}

// Enqueue takes the last place in the queue. Pass the slot to Run.
func (m *Manager) Enqueue() *Slot { return m.enqueue(false) }

// EnqueueForGPUs is Enqueue for a job that needs GPUs. It gives its slot up while it waits for them.
func (m *Manager) EnqueueForGPUs() *Slot { return m.enqueue(true) }

func (m *Manager) enqueue(forGPUs bool) *Slot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &Slot{manager: m, granted: make(chan struct{}), forGPUs: forGPUs}
	m.queue = append(m.queue, s)
	m.grant()
	return s
}

// Occupy takes a slot at once, even over the limit. It is for a job that is
// running already, or whose parent holds a slot and waits for it.
func (m *Manager) Occupy() *Slot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &Slot{manager: m, granted: make(chan struct{}), atOnce: true}
	m.running++
	close(s.granted)
	return s
}

func (m *Manager) grant() {
	for i := 0; i < len(m.queue) && m.running < m.limit; {
		s := m.queue[i]
		if s.forGPUs && (m.arriving != nil || m.aside >= MaxAside) {
			i++
			continue
		}
		if s.forGPUs {
			m.arriving = s
		}
		m.queue = slices.Delete(m.queue, i, i+1)
		m.running++
		close(s.granted)
	}
}

// Requeue leaves the place to others until wait returns, for a job that cannot be sent yet.
// Use the slot that it returns in place of s. That is the last in the queue, unless s is from Occupy.
func (s *Slot) Requeue(wait func()) *Slot {
	if s.atOnce {
		wait()
		return s
	}
	s.Release()
	wait()
	return s.manager.enqueue(s.forGPUs)
}

// StandAside lends a granted slot to others, while its job waits for GPUs.
func (s *Slot) StandAside() { s.report(true) }

// report notes that the job is in the computer's queue, or past it. One that
// has waited takes its slot back at once, even over the limit: it is running already.
func (s *Slot) report(waits bool) {
	m := s.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	s.move(waits)
	m.grant()
}

func (s *Slot) move(aside bool) {
	m := s.manager
	if m.arriving == s {
		m.arriving = nil
	}
	switch {
	case aside && !s.aside:
		m.running--
		m.aside++
	case !aside && s.aside:
		m.running++
		m.aside--
	}
	s.aside = aside
}

// Release frees a slot that will not be run.
func (s *Slot) Release() {
	m := s.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-s.granted:
		s.move(false)
		m.running--
		m.grant()
	default:
		i := slices.Index(m.queue, s)
		m.queue = slices.Delete(m.queue, i, i+1)
	}
}
