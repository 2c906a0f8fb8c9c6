package store

import (
	"context"
	"fmt"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
)

const (
	// holdTime is how long a write that nobody waits for may stay in the queue.
	holdTime = 25 * time.Millisecond
	// retryTime is the pause after a commit has failed.
	retryTime = 500 * time.Millisecond
)

// queue holds the writes that are not on disk yet. They reach it in order, and
// none is given up: while the disk refuses them they are tried again.
type queue struct {
	// committing is held through a commit, which keeps commits in order. It is a
	// channel of one, so that a writer stops waiting once another has committed for it.
	committing chan struct{}

	mu      sync.Mutex
	waiting []*Commit
	// timer is set while a commit is due.
	timer  *time.Timer
	closed bool
	fault  error
	// faultChanged is closed when the disk starts or stops refusing writes.
	faultChanged chan struct{}
}

// Commit is writes that reach the disk together.
type Commit struct {
	store   *Store
	changes []change
	done    chan struct{}
	// err is a record that could not be encoded. Nothing was queued then.
	err error
}

// Write queues a batch behind all earlier ones, and does not block. Batches
// that queue up together share one transaction, and so one sync. An empty one
// costs nothing, and tells when those before it are on disk.
func (s *Store) Write(b *Batch) *Commit {
	if b.err != nil {
		failed := &Commit{done: make(chan struct{}), err: b.err}
		close(failed.done)
		return failed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.waiting) == 0 {
		s.waiting = []*Commit{{store: s, done: make(chan struct{})}}
	}
	s.schedule(holdTime)
	last := s.waiting[len(s.waiting)-1]
	last.changes = append(last.changes, b.changes...)
	return last
}

// Flush commits all that is queued, and reports whether the disk took it. A read sees only
// what is committed, while a running run shows its changes as soon as they are queued.
func (s *Store) Flush() bool { return s.Write(&Batch{}).Hurry() }

// Done is closed once the writes are on disk, or have failed for good.
func (c *Commit) Done() <-chan struct{} { return c.done }

// Settled reports whether Done is closed.
func (c *Commit) Settled() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Hurry commits at once, and reports whether the writes are on disk now. If the
// disk refuses them, they stay queued.
func (c *Commit) Hurry() bool {
	if c.Settled() {
		return true
	}
	select {
	case <-c.done:
	case c.store.committing <- struct{}{}:
		defer func() { <-c.store.committing }()
		if _, fault := c.store.Fault(); fault == nil && !c.Settled() {
			_ = c.store.commit(nil) // it is tried again
		}
	}
	return c.Settled()
}

// Wait is Hurry, but waits through a full disk until ctx ends.
func (c *Commit) Wait(ctx context.Context) error {
	if !c.Hurry() {
		select {
		case <-c.done:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return c.err
}

// Try writes a batch now, behind all that is queued. If that fails, nothing of
// the batch is kept.
func (s *Store) Try(b *Batch) error {
	if b.err != nil {
		return b.err
	}
	s.committing <- struct{}{}
	defer func() { <-s.committing }()
	return s.commit(b.changes)
}

// Fault is why the disk refuses the queued writes, or nil. changed is closed when it starts or stops refusing
// them.
func (s *Store) Fault() (changed <-chan struct{}, fault error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.faultChanged == nil {
		s.faultChanged = make(chan struct{})
	}
	return s.faultChanged, s.fault
}

// commit writes the queue and then extra. The caller holds s.committing.
func (s *Store) commit(extra []change) error {
	taken := s.take()
	var all []change
	for _, c := range taken {
		all = append(all, c.changes...)
	}
	all = append(all, extra...)
	var err error
	if len(all) > 0 {
		err = s.update(func(tx *bolt.Tx) error { return apply(tx, all) })
	}
	if err != nil {
		err = fmt.Errorf("cannot save the state in %s: %w: make room on that disk", s.db.Path(), err)
	}
	if len(taken) > 0 {
		s.settle(taken, err)
	}
	return err
}

func (s *Store) take() (taken []*Commit) {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken, s.waiting = s.waiting, nil
	if s.timer != nil {
		s.timer.Stop()
		s.timer = nil
	}
	return taken
}

// settle ends the commits, or after a failure puts them back at the queue's head.
func (s *Store) settle(taken []*Commit, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if (err == nil) != (s.fault == nil) && s.faultChanged != nil {
		close(s.faultChanged)
		s.faultChanged = nil
	}
	s.fault = err
	if err != nil {
		s.waiting = append(taken, s.waiting...)
		s.schedule(retryTime)
		return
	}
	for _, c := range taken {
		c.changes = nil
		close(c.done)
	}
}

// schedule has the queue committed after a pause, unless that is due already.
// The caller holds s.mu.
func (s *Store) schedule(pause time.Duration) {
	if s.timer == nil && !s.closed {
		s.timer = time.AfterFunc(pause, func() { _ = s.Try(&Batch{}) })
	}
}

func (s *Store) stopTimer() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.take()
}
