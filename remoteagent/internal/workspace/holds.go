package workspace

import (
	"context"
	"sync"
)

// Hold is a claim on a name. It is an exclusive lock, unless Use is set. Then many
// may have it at once, and it only keeps Prune away from the run or cache of that name.
type Hold struct {
	Name string `json:"name"`
	Use  bool   `json:"use,omitempty"`
}

// Arbiter waits until a hold can be had, and takes it. release may be called more than once.
type Arbiter func(ctx context.Context, hold Hold) (release func(), err error)

// Arbitrate is the Arbiter of Managers on other machines that share this one's state
// folder. They cannot use file locks, which many a cluster's file system keeps to one machine.
func (m *Manager) Arbitrate(ctx context.Context, hold Hold) (release func(), err error) {
	if hold.Use {
		return m.use(hold.Name), nil
	}
	return m.lock(ctx, hold.Name)
}

// DeferTo has the Manager take its holds from another. Call it before any job opens a folder.
func (m *Manager) DeferTo(arbiter Arbiter) { m.arbiter = arbiter }

// useThere is use, for a Manager that takes its holds from another.
func (m *Manager) useThere(name string) (done func()) {
	done, err := m.arbiter(context.Background(), Hold{Name: name, Use: true})
	if err != nil { // the other is gone, and so prunes nothing
		return func() {}
	}
	return done
}

// lock waits for the named lock. unlock may be called more than once.
func (m *Manager) lock(ctx context.Context, name string) (unlock func(), err error) {
	if m.arbiter != nil {
		return m.arbiter(ctx, Hold{Name: name})
	}
	return m.locks.LockContext(ctx, name)
}

// use keeps Prune away from a run or a cache until done is called.
func (m *Manager) use(name string) (done func()) {
	if m.arbiter != nil {
		return m.useThere(name)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.busy[name]++
	return sync.OnceFunc(func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.busy[name]--
		if m.busy[name] == 0 {
			delete(m.busy, name)
		}
	})
}

func (m *Manager) inUse(name string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.busy[name] > 0
}
