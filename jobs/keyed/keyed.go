// Package keyed is a mutex for each of any number of names.
package keyed

import (
	"context"
	"sync"
)

// Mutex keeps nothing for a name that nobody holds. The zero value is ready to use.
type Mutex struct {
	mu sync.Mutex
	// held has a channel for each name that is locked, which is closed when that is unlocked.
	held map[string]chan struct{}
}

// Lock waits until the name is free, and takes it. Calling unlock again does nothing.
func (m *Mutex) Lock(name string) (unlock func()) {
	unlock, _ = m.LockContext(context.Background(), name) // that context never ends
	return unlock
}

// LockContext is Lock, but gives up with the cause of ctx if that ends while it waits.
func (m *Mutex) LockContext(ctx context.Context, name string) (unlock func(), _ error) {
	for {
		freed, mine := m.try(name)
		if mine {
			return sync.OnceFunc(func() { m.free(name) }), nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// try takes a name that is free. Otherwise it returns the holder's channel.
func (m *Mutex) try(name string) (freed <-chan struct{}, mine bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if holder, taken := m.held[name]; taken {
		return holder, false
	}
	if m.held == nil {
		m.held = map[string]chan struct{}{}
	}
	m.held[name] = make(chan struct{})
	return nil, true
}

func (m *Mutex) free(name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.held[name])
	delete(m.held, name)
}
