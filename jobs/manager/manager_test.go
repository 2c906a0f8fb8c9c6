package manager

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/packetflow/packetflow/jobs"
)

func TestSlotsAreGrantedInOrderUpToTheLimit(t *testing.T) {
	var m Manager
	m.SetLimit(1)
	slots := []*Slot{m.Enqueue(), m.Enqueue(), m.Enqueue(), m.Enqueue()}
	expect := func(want ...int) {
		t.Helper()
		var got []int
		for i, s := range slots {
			select {
			case <-s.granted:
				got = append(got, i)
			default:
			}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("slots %v have been granted, want %v", got, want)
		}
	}
	expect(0)
	slots[1].Release() // it leaves the queue, and frees nothing
	over := m.Occupy()
	slots[0].Release()
	expect(0)
	over.Release()
	expect(0, 2)
	m.SetLimit(2)
	expect(0, 2, 3)
}

// witness is both sides of a job, and notes the order of what is done to them.
type witness struct {
	jobs.Host
	events    chan jobs.Event
	intentErr error

	mu    sync.Mutex
	calls []string
}

func (w *witness) note(call string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.calls = append(w.calls, call)
}

func (w *witness) Hello(context.Context) (jobs.Hello, error) { return jobs.Hello{Store: "s1"}, nil }
func (w *witness) Intend(store string) error                 { w.note("intend " + store); return w.intentErr }
func (w *witness) Record([]jobs.Event) error                 { w.note("record"); return nil }
func (w *witness) Cancel(context.Context, string) error      { w.note("cancel"); return nil }

func (w *witness) Follow(ctx context.Context, req jobs.Follow, yield func([]jobs.Event) error) error {
	w.note("follow " + req.Store)
	select {
	case e := <-w.events:
		return yield([]jobs.Event{e})
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ledger gives the witness a Ledger's Answer in place of a Host's.
type ledger struct{ *witness }

func (ledger) Answer(context.Context, uint64, jobs.Question) jobs.Answer { return jobs.Answer{} }

func TestRun(t *testing.T) {
	full := errors.New("disk full")
	type controls struct{ stop, exit, confirm func() }
	for name, c := range map[string]struct {
		limit     int
		intentErr error
		act       func(controls)
		calls     []string
		err       error
	}{
		"a stop waits for the computer's word": {
			limit: 1, act: func(c controls) { c.stop(); synctest.Wait(); c.confirm() },
			calls: []string{"intend s1", "follow s1", "cancel", "record"},
		},
		"a controller that exits cancels nothing": {
			limit: 1, act: func(c controls) { c.exit() }, calls: []string{"intend s1", "follow s1"}, err: context.Canceled,
		},
		"a queued job is stopped without the computer": {act: func(c controls) { c.stop() }, err: context.Canceled},
		"no stored intent, no spawn": {
			limit: 1, intentErr: full, act: func(controls) {}, calls: []string{"intend s1"}, err: full,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var m Manager
				m.SetLimit(c.limit)
				w := &witness{events: make(chan jobs.Event), intentErr: c.intentErr}
				life, exit := context.WithCancel(t.Context())
				defer exit()
				stopped, stop := context.WithCancel(life)
				defer stop()
				ended := make(chan error)
				go func() { ended <- m.Enqueue().Run(life, Job{Host: w, Ledger: ledger{w}, Stop: stopped}) }()
				synctest.Wait()
				c.act(controls{stop, exit, func() { w.events <- jobs.Event{Seq: 1, Result: &jobs.Result{Status: jobs.Cancelled}} }})
				if err := <-ended; !errors.Is(err, c.err) || !slices.Equal(w.calls, c.calls) {
					t.Errorf("got %q and %v, want %q and %v", w.calls, err, c.calls, c.err)
				}
				if m.running != 0 || len(m.queue) != 0 {
					t.Error("the slot was not freed")
				}
			})
		})
	}
}
