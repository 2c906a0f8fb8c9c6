package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// deputy is a second group on the rig's computer, and the laptop's line to it.
type deputy struct {
	stub.Line
	rig      *rig
	path, id string

	mu sync.Mutex
	// These are the current process's. serving counts the calls that it works on.
	db      *store.Store
	group   *Group
	life    context.Context
	exit    context.CancelFunc
	serving *sync.WaitGroup
	// connection ends at the next cut, and the line is down until back.
	connection context.Context
	hangUp     context.CancelFunc
	back       time.Time
	changed    activity.Signal
}

func newDeputy(r *rig) *deputy {
	d := &deputy{rig: r, path: filepath.Join(r.TempDir(), "state.db")}
	d.connection, d.hangUp = context.WithCancel(context.Background())
	d.boot()
	d.id = d.db.ID()
	return d
}

func (d *deputy) boot() {
	db, err := store.Open(d.path)
	d.rig.must(err)
	life, exit := context.WithCancel(context.Background())
	group := New(life, Options{
		Store: db, Planner: lender{}, Outbox: notify.NewOutbox(life, db),
		Link:   func(placement.Computer) Link { return link{d.rig.computer, &holders{}} },
		Driver: func(*manifest.Manifest) Driver { return d.rig.engine },
	})
	group.Recover(nil)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.db, d.group, d.life, d.exit, d.serving = db, group, life, exit, &sync.WaitGroup{}
}

func (d *deputy) shutDown() {
	d.mu.Lock()
	d.exit()
	d.mu.Unlock()
	d.serving.Wait()
	d.group.Wait()
	d.rig.must(d.db.Close())
}

func (d *deputy) restart() {
	d.shutDown()
	d.boot()
}

// cut ends the calls under way, and has new ones wait for a time.
func (d *deputy) cut(lasts time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hangUp()
	d.connection, d.hangUp = context.WithCancel(context.Background())
	d.back = time.Now().Add(lasts)
	d.changed.Fire()
}

func (*deputy) Offer([]string) {}

func (d *deputy) State() (placement.State, <-chan struct{}) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Now().Before(d.back) {
		return placement.State{Phase: placement.PhaseReconnecting}, d.changed.Next()
	}
	return placement.State{Phase: placement.PhaseUp}, d.changed.Next()
}

// serve is one call: it waits for the line, and then has the deputy do work until a cut or its own end.
func (d *deputy) serve(caller context.Context, work func(context.Context, *Group) error) error {
	d.mu.Lock()
	connection, down := d.connection, time.Until(d.back)
	d.mu.Unlock()
	ctx, cancel := context.WithCancel(caller)
	defer cancel()
	defer context.AfterFunc(connection, cancel)()
	_ = sleep(ctx, max(down, 0)+latency)

	d.mu.Lock()
	group, life, serving := d.group, d.life, d.serving
	admitted := life.Err() == nil && ctx.Err() == nil
	if admitted {
		serving.Add(1)
	}
	d.mu.Unlock()
	err := rpc.ErrGone
	if admitted {
		defer context.AfterFunc(life, cancel)()
		err = work(ctx, group)
		serving.Done()
	}
	switch {
	case sleep(caller, latency) != nil:
		return context.Cause(caller)
	case ctx.Err() != nil || life.Err() != nil:
		return rpc.ErrGone
	}
	return err
}

// sent is a value as the other end gets it.
func sent[T any](r *rig, value T) (received T) {
	data, err := json.Marshal(value)
	if err = errors.Join(err, json.Unmarshal(data, &received)); err != nil {
		r.Error(err)
	}
	return received
}

var errOnce = errors.New("one update was asked for")

func (d *deputy) Follow(ctx context.Context, follow handoff.Follow, hear func(handoff.Update) error) error {
	follow = sent(d.rig, follow)
	err := d.serve(ctx, func(ctx context.Context, g *Group) error {
		if follow.Parcel != nil {
			if err := g.Adopt(ctx, follow.Parcel, follow.Keys); err != nil {
				return err
			}
		}
		if follow.Stop {
			if err := g.Stop(ctx, follow.Run, follow.Abandon, nil); err != nil {
				return err
			}
		}
		return g.Watch(ctx, follow.Run, follow.Seen, false, func(state snapshot.State, now snapshot.Cursor) error {
			update := sent(d.rig, handoff.Update{
				Run: state.Run, Manifest: &state.Manifest, Steps: state.Steps, Log: state.Log, Jobs: state.Jobs,
				Whole: state.Whole, Cursor: now,
			})
			if err := sleep(ctx, latency); err != nil {
				return err
			}
			if err := hear(update); err != nil || !follow.Once {
				return err
			}
			return errOnce
		})
	})
	if errors.Is(err, errOnce) {
		return nil
	}
	return err
}

func (d *deputy) StopJob(ctx context.Context, ref handoff.JobRef) error {
	return d.serve(ctx, func(ctx context.Context, g *Group) error { return g.StopJob(ctx, ref.Run, ref.Job) })
}

func (d *deputy) prune(ctx context.Context, request jobs.Prune) (left []jobs.Leftover, _ error) {
	err := d.serve(ctx, func(ctx context.Context, g *Group) (err error) {
		left, err = g.Prune(ctx, box, request, d.rig.computer.Prune)
		return err
	})
	return left, err
}

// leaving makes a plan one for the deputy, if the run is to leave or has left.
func (d *deputy) leaving(leaves bool, planning Planning) Planning {
	return func(ctx context.Context, claim plan.Claim) (plan.Plan, error) {
		planned, err := planning(ctx, claim)
		known := claim.Earlier != nil && claim.Earlier.Handover != nil
		if leaves || known {
			planned.Manifest.Handed, planned.Handover = true, &store.Handover{Deputy: d.id, Sending: true, Known: known}
		}
		return planned, err
	}
}

// handingOff plans the rest of a run for the deputy, which takes its time and may refuse.
func (d *deputy) handingOff(takes time.Duration, refusal error) HandingOff {
	return func(ctx context.Context, m manifest.Manifest) (plan.Plan, error) {
		m.Handed = true
		return plan.Plan{Manifest: m, Handover: &store.Handover{Deputy: d.id, Sending: true}}, errors.Join(sleep(ctx, takes), refusal)
	}
}
