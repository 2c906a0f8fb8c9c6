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
}

// Slot is a job's place: first in the queue, then among the running.
type Slot struct {
	manager *Manager
	granted chan struct{}
}

// SetLimit changes the bound. Jobs that are over it are left to finish.
func (m *Manager) SetLimit(limit int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.limit = limit
	m.grant()
}

// Enqueue takes the last place in the queue. Pass the slot to Run.
func (m *Manager) Enqueue() *Slot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &Slot{manager: m, granted: make(chan struct{})}
	m.queue = append(m.queue, s)
	m.grant()
	return s
}

// Occupy takes a slot at once, even over the limit. It is for a job that is
// running already, or whose parent holds a slot and waits for it.
func (m *Manager) Occupy() *Slot {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &Slot{manager: m, granted: make(chan struct{})}
	m.running++
	close(s.granted)
	return s
}

func (m *Manager) grant() {
	for len(m.queue) > 0 && m.running < m.limit {
		close(m.queue[0].granted)
		m.queue = m.queue[1:]
		m.running++
	}
}

// Release frees a slot that will not be run.
func (s *Slot) Release() {
	m := s.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	select {
	case <-s.granted:
		m.running--
		m.grant()
	default:
		i := slices.Index(m.queue, s)
		m.queue = slices.Delete(m.queue, i, i+1)
	}
}
