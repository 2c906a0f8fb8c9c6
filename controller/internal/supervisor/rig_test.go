package supervisor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/kind"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/plan"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/controller/internal/stub"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// The rig is a real store under a computer, a planner and engines that live in
// memory, so that tests can run in a synctest bubble, on its clock.

// latency is one way on the link.
const latency = 5 * time.Millisecond

// computer runs each job once, and keeps one folder for each run.
type computer struct {
	jobs.Host

	mu       sync.Mutex
	journals map[string]*journal
	folders  map[string]bool
	reserved map[string]jobs.Reservation
	// work is called as a job starts, with the lock held. It says how the job goes.
	work func(jobs.Spec) (time.Duration, jobs.Result)
}

type journal struct {
	result jobs.Result
	ended  chan struct{}
	end    func(jobs.Result)
}

func (c *computer) claim(id string) (j *journal, first bool) {
	if c.journals[id] != nil {
		return c.journals[id], false
	}
	j = &journal{ended: make(chan struct{})}
	var once sync.Once
	j.end = func(result jobs.Result) {
		once.Do(func() {
			j.result = result
			close(j.ended)
		})
	}
	c.journals[id] = j
	return j, true
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// call is one round trip, with the computer's part done under its lock.
func (c *computer) call(ctx context.Context, act func()) error {
	if err := sleep(ctx, latency); err != nil {
		return err
	}
	c.mu.Lock()
	act()
	c.mu.Unlock()
	return sleep(ctx, latency)
}

func (c *computer) Hello(context.Context) (jobs.Hello, error) { return jobs.Hello{Store: "store"}, nil }

func (c *computer) Release(context.Context, string) error { return nil }

func (c *computer) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	var j *journal
	err := c.call(ctx, func() {
		var first bool
		if j, first = c.claim(req.Job); first {
			takes, result := c.work(*req.Spec)
			time.AfterFunc(takes, func() { j.end(result) })
		}
	})
	if err = cmp.Or(err, context.Cause(ctx)); err == nil {
		err = await(ctx, j.ended)
	}
	if err != nil {
		return err
	}
	return yield([]jobs.Event{{Seq: 1, Time: time.Now(), Kind: jobs.EventResult, Result: &j.result}})
}

func (c *computer) Cancel(ctx context.Context, id string) error {
	return c.call(ctx, func() {
		j, _ := c.claim(id)
		j.end(jobs.Failure(jobs.Errorf(jobs.CodeCancelled, "cancelled")))
	})
}

func (c *computer) Reserve(ctx context.Context, r jobs.Reservation) error {
	return c.call(ctx, func() {
		if r.Epoch >= c.reserved[r.Run].Epoch {
			c.reserved[r.Run] = r
		}
	})
}

func (c *computer) Unreserve(ctx context.Context, r jobs.Reservation) error {
	return c.call(ctx, func() {
		if r.Epoch >= c.reserved[r.Run].Epoch {
			delete(c.reserved, r.Run)
		}
	})
}

func (c *computer) Reservations(ctx context.Context) (all []jobs.Reservation, _ error) {
	err := c.call(ctx, func() { all = slices.Collect(maps.Values(c.reserved)) })
	return all, err
}

// Prune is slow to arrive, as on a busy computer.
func (c *computer) Prune(ctx context.Context, req jobs.Prune) (left []jobs.Leftover, _ error) {
	if err := sleep(ctx, 10*latency); err != nil {
		return nil, err
	}
	err := c.call(ctx, func() {
		for run := range c.folders {
			if _, reserved := c.reserved[run]; !reserved && !slices.Contains(req.Keep, run) {
				delete(c.folders, run)
				left = append(left, jobs.Leftover{Run: run, Removed: true})
			}
		}
	})
	return left, err
}

type link struct {
	*computer
	*holders
}

// holders counts those who hold a link, and the times that the last of them has let go.
type holders struct{ now, deserted atomic.Int32 }

func (h *holders) Hold() func() {
	h.now.Add(1)
	return func() {
		if h.now.Add(-1) == 0 {
			h.deserted.Add(1)
		}
	}
}

func (l link) Host() jobs.Host         { return l.computer }
func (l link) Reserver() jobs.Reserver { return l.computer }
func (link) Offer([]string)            {}
func (link) State() (placement.State, <-chan struct{}) {
	return placement.State{Phase: placement.PhaseUp}, nil
}

// engine is a kind of run that does what a function says.
type engine func(context.Context, kind.Run) error

func (e engine) Engine(run kind.Run) (activity.Engine, error) {
	return func(ctx context.Context) (json.RawMessage, error) { return nil, e(ctx, run) }, nil
}

func (engine) Tool(context.Context, kind.Run, activity.ToolRequest) (string, error) {
	return "", errors.ErrUnsupported
}

// command runs one job to its end.
func command(run kind.Run, text string) error {
	pending, err := run.Start(activity.Call{Path: text, Label: text, Spec: jobs.Spec{Prompt: text}, Asked: activity.Asked{Prompt: text}})
	if err != nil {
		return err
	}
	outcome, err := pending.Wait()
	if err == nil && outcome.Status != jobs.Completed {
		return outcome.Failure()
	}
	return err
}

// lender is a planner that has nothing left to plan.
type lender struct{ Planner }

func (lender) Borrow(_ *manifest.Manifest, env config.Env) config.Env { return env }

// rig is one laptop, and its computer with a deputy.
type rig struct {
	*testing.T
	computer *computer
	engine   engine
	path     string
	deputy   *deputy
	// line leads to the deputy, unless a test puts another in its place.
	line    stub.Line
	holders holders

	// These are the current controller's.
	db    *store.Store
	group *Group
	life  context.Context
	exit  context.CancelFunc
	calls sync.WaitGroup
}

func newRig(t *testing.T, e engine) *rig {
	t.Helper()
	r := &rig{T: t, engine: e, path: filepath.Join(t.TempDir(), "state.db"), computer: &computer{
		journals: map[string]*journal{}, folders: map[string]bool{}, reserved: map[string]jobs.Reservation{},
		work: func(jobs.Spec) (time.Duration, jobs.Result) { return time.Second, jobs.Result{Status: jobs.Completed} },
	}}
	r.deputy = newDeputy(r)
	t.Cleanup(r.deputy.shutDown)
	r.line = r.deputy
	r.boot()
	t.Cleanup(r.shutDown)
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) boot() {
	var err error
	r.db, err = store.Open(r.path)
	r.must(err)
	r.life, r.exit = context.WithCancel(context.Background())
	r.group = New(r.life, Options{
		Store: r.db, Planner: lender{}, Outbox: notify.NewOutbox(r.life, r.db),
		Line:   func(placement.Computer) stub.Line { return r.line },
		Link:   func(placement.Computer) Link { return link{r.computer, &r.holders} },
		Driver: func(*manifest.Manifest) Driver { return r.engine },
	})
	r.group.Recover(nil)
}

func (r *rig) shutDown() {
	r.exit()
	r.calls.Wait()
	r.group.Wait()
	r.must(r.db.Close())
}

func (r *rig) restart() {
	r.shutDown()
	r.boot()
}

var box = placement.Computer{Name: "box"}

var errRefused = jobs.Errorf(jobs.CodeInvalid, "refused")

// planning reserves the run, takes its time, and then makes the run's folder or finds it there.
func (r *rig) planning(takes time.Duration) Planning {
	return func(ctx context.Context, claim plan.Claim) (planned plan.Plan, _ error) {
		if earlier := claim.Earlier; earlier != nil && (earlier.Pruned || earlier.Status == api.Cancelled) {
			return planned, errRefused
		}
		claim.Reserve(box)
		if err := sleep(ctx, latency+takes); err != nil {
			return planned, err
		}
		found := claim.Earlier == nil
		err := r.computer.call(ctx, func() {
			if found = found || r.computer.folders[claim.ID]; found {
				r.computer.folders[claim.ID] = true
			}
		})
		if err == nil && !found {
			err = errRefused
		}
		planned.Manifest = manifest.Manifest{
			Run: claim.ID, Replay: manifest.ReplayAsked, TaskType: api.WorkflowParent, Settings: config.Defaults(""),
			Place: manifest.Place{Computer: box, Prepared: true, Reserved: true},
		}
		return planned, err
	}
}

func (r *rig) begin(id string) Live {
	r.Helper()
	run, err := r.group.Begin(r.life, id, "", r.planning(0))
	r.must(err)
	return run
}

// ended waits for a run's end, and returns what is stored of it.
func (r *rig) ended(id string) snapshot.State {
	r.Helper()
	if run := r.group.Running(id); run != nil {
		<-run.Done()
	}
	return r.state(id)
}

func (r *rig) state(id string) snapshot.State {
	r.Helper()
	state, err := r.group.State(id)
	r.must(err)
	return state
}

func texts(log []store.Line) (all []string) {
	for _, line := range log {
		all = append(all, line.Text)
	}
	return all
}
