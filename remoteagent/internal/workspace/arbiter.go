package workspace

import "context"

// Hold is what a Manager needs for a while: a lock, or with Use only that Prune leaves a run or a cache alone.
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

// useThere is use for a Manager that defers to another.
func (m *Manager) useThere(name string) (done func()) {
	done, err := m.arbiter(context.Background(), Hold{Name: name, Use: true})
	if err != nil { // the other is gone, and so prunes nothing
		return func() {}
	}
	return done
}
