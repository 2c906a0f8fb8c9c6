package supervisor

import (
	"context"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
)

// Live is a running run: a *Run that this controller drives, or a *stub.Stub of
// one that a deputy does.
type Live interface {
	// Record is the run's as it is now, with its statistics.
	Record() store.Run
	// Since returns the run with only the jobs and log lines that are new or changed
	// after a cursor, the cursor now, and a channel that is closed at the next change.
	Since(snapshot.Cursor) (snapshot.State, snapshot.Cursor, <-chan struct{})
	// Holdup is what the run waits for, apart from its own work.
	Holdup() snapshot.Holdup
	// Done is closed when the run has ended or has been handed off, or the controller is ending.
	Done() <-chan struct{}

	// Stop asks the run to end, and reports false if it is too late for that.
	Stop(abandon bool) bool
	// StopJob cancels one job, and returns a channel that is closed when it has ended.
	StopJob(ctx context.Context, id string) (<-chan struct{}, error)
	// Attend says that a person can answer the run's questions, until leave.
	Attend() (leave func())
	// Decide answers an open question, and reports whether there was one.
	Decide(context.Context, api.Answer) (bool, error)
	// Offer gives the run what a later command has and it lacks: a key after a
	// restart, or an ssh-agent to log in with.
	Offer(config.Env)
}

// stopPatience is how long a command waits for a computer that is out of reach.
const stopPatience = 3 * time.Second

// Await waits until done is closed or ctx ends. It gives up stopPatience after began if the run is waiting for its
// link, a login, an allocation or the disk, since done could then be hours away.
func Await(ctx context.Context, run Live, done <-chan struct{}, began time.Time) {
	stuck := []api.Waiting{api.OnLink, api.OnLogin, api.OnAllocation, api.OnDisk}
	for {
		select {
		case <-done:
			return
		case <-ctx.Done():
			return
		case <-time.After(stopPatience / 10):
		}
		if time.Since(began) > stopPatience && slices.Contains(stuck, run.Holdup().On) {
			return
		}
	}
}

// Decide answers an open question of any run, and reports whether there was one.
func (g *Group) Decide(ctx context.Context, answer api.Answer) (bool, error) {
	for _, run := range g.All() {
		if decided, err := run.Decide(ctx, answer); decided || err != nil {
			return decided, err
		}
	}
	return false, nil
}
