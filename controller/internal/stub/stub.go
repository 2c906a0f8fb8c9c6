// Package stub stands in on a laptop for a run that was handed off: one that the controller on its computer (the
// deputy) drives. A stub sends the deputy the run, and later its stop and its keys. It keeps a copy of all that it
// hears, to show while the link is down. It never drives the run itself.
package stub

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/activity"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/notify"
	"github.com/packetflow/packetflow/controller/internal/snapshot"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Line is the way to the run's deputy. A handoff.Line is one.
type Line interface {
	Offer(env []string)
	State() (placement.State, <-chan struct{})
	Follow(context.Context, handoff.Follow, func(handoff.Update) error) error
	Answer(context.Context, api.Answer) (bool, error)
	StopJob(context.Context, handoff.JobRef) error
}

// Options is what a stub works with.
type Options struct {
	Store  *store.Store
	Line   Line
	Outbox *notify.Outbox
	// Borrow gives the part of a command's environment that is fit for the run's addresses.
	Borrow func(*manifest.Manifest, config.Env) config.Env
}

// Stub is one handed-off run. The supervisor makes it only while it holds that run's seat, so nothing else writes
// the copy.
type Stub struct {
	options Options
	// changed is fired whenever what Since shows has changed, news when the deputy
	// has to hear something, and stopped when that is a stop.
	changed, news, stopped activity.Signal
	done                   chan struct{}

	mu   sync.Mutex
	copy runCopy
	// keys are those that Handover.Keys names, as far as this controller has seen them.
	keys config.Env
	// attendants counts the watchers who could answer a question.
	attendants int
	// heard is when the last update came. live says that no call has failed since, and fault is why the last one
	// did.
	heard time.Time
	live  bool
	fault error
	// asked numbers the calls of Refresh. One call to the deputy serves every Refresh that came before it: those
	// up to answered have had an update, and those up to failed an error.
	asked, answered, failed int
}

// New takes up a run as it is stored. Of env it keeps only the keys that the user has let this laptop send for the
// run.
func New(options Options, stored snapshot.State, env config.Env) *Stub {
	return &Stub{options: options, copy: newCopy(stored), keys: env.Only(stored.Handover.Keys), done: make(chan struct{})}
}

// Done is closed once the stub follows the run no longer: that has ended, or the controller is ending.
func (s *Stub) Done() <-chan struct{} { return s.done }

// Close closes Done.
func (s *Stub) Close() { close(s.done) }

// Record is the run's as last seen.
func (s *Stub) Record() store.Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copy.Run
}

// Since returns the run with only the jobs and log lines that are new or changed
// after a cursor, the cursor now, and a channel that is closed at the next change.
func (s *Stub) Since(seen snapshot.Cursor) (snapshot.State, snapshot.Cursor, <-chan struct{}) {
	changed := s.changed.Next()
	s.mu.Lock()
	defer s.mu.Unlock()
	state, now := s.copy.since(seen)
	if state.Status == api.Running {
		state.Holdup, state.Stale = s.holdup(), !s.inTouch()
	}
	if state.Stale {
		state.Questions = nil // nobody could answer them from here
	}
	return state, now, changed
}

// Holdup is what the run waits for at the deputy, or else what keeps the deputy from being heard.
func (s *Stub) Holdup() snapshot.Holdup {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holdup()
}

func (s *Stub) holdup() snapshot.Holdup {
	switch outage := s.outage(); {
	case outage.On != "":
		return outage
	case s.live:
		return s.copy.Holdup
	case s.fault != nil:
		return snapshot.Holdup{On: api.OnLink, Detail: s.fault.Error()}
	}
	return snapshot.Holdup{}
}

// outage says why the deputy cannot be reached. It is empty if the line is up.
func (s *Stub) outage() snapshot.Holdup {
	line, _ := s.options.Line.State()
	return snapshot.OfLink(line)
}

// inTouch reports whether the deputy's next update would arrive. The link counts
// too, since a call that begins while it is down waits, and does not fail.
func (s *Stub) inTouch() bool { return s.live && s.outage().On == "" }

// Stale reports whether the deputy may know more than the copy.
func (s *Stub) Stale() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.inTouch()
}

// amend changes the handover and stores it, unless the run has ended. The deputy hears of it.
func (s *Stub) amend(edit func(*store.Run, *store.Handover)) bool {
	s.mu.Lock()
	if s.copy.Status != api.Running || s.copy.ending {
		s.mu.Unlock()
		return false
	}
	handover := *s.copy.Handover
	edit(&s.copy.Run, &handover)
	s.copy.Handover = &handover
	var b store.Batch
	b.Run(&s.copy.Run)
	stored := s.options.Store.Write(&b)
	s.mu.Unlock()
	stored.Hurry()
	s.changed.Fire()
	s.news.Fire()
	return true
}

// Stop has the stop delivered, by a later controller if need be. It reports false if the run has ended.
func (s *Stub) Stop(abandon bool) bool {
	defer s.stopped.Fire()
	return s.amend(func(run *store.Run, handover *store.Handover) {
		run.StopRequested, handover.Stop = true, true
		handover.Abandon = handover.Abandon || abandon
	})
}

// Lacks names the keys that the deputy is without.
func (s *Stub) Lacks() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.copy.lacks
}

// SendKeys lets this laptop send these keys, now and whenever the deputy has lost them.
func (s *Stub) SendKeys(keys config.Env) {
	s.amend(func(_ *store.Run, handover *store.Handover) {
		handover.Keys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(handover.Keys, keys.Names()))))
		s.keys = slices.Concat(s.keys, keys)
	})
}

// Offer gives the stub what a later command has and it lacks: a key, or an ssh-agent.
func (s *Stub) Offer(env config.Env) {
	if s.Holdup().On == api.OnLogin {
		s.options.Line.Offer(env)
	}
	s.mu.Lock()
	m := s.copy.Manifest
	var missing []string
	if handover := s.copy.Handover; handover != nil { // a run that was lost has none
		missing = slices.DeleteFunc(slices.Clone(handover.Keys), func(name string) bool { return s.keys.Get(name) != "" })
	}
	s.mu.Unlock()
	if len(env.Only(missing)) == 0 {
		return
	}
	found := s.options.Borrow(&m, env).Only(missing)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keys = slices.Concat(s.keys, found)
	if len(s.keys.Only(s.copy.lacks)) > 0 {
		s.news.Fire()
	}
}

// Attend says that a person can answer the run's questions, until leave. That
// matters to the deputy only where questions have a time limit.
func (s *Stub) Attend() (leave func()) {
	count := func(n int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.attendants += n
		if settings := s.copy.Manifest.Settings; settings != nil && settings.Policy.AskTimeoutSet {
			s.news.Fire()
		}
	}
	count(1)
	return func() { count(-1) }
}

// Decide answers an open question, and reports whether there was one.
func (s *Stub) Decide(ctx context.Context, answer api.Answer) (bool, error) {
	s.mu.Lock()
	asked := slices.ContainsFunc(s.copy.Questions, func(q api.Question) bool { return q.Job == answer.Job && q.ID == answer.ID })
	s.mu.Unlock()
	if !asked {
		return false, nil
	}
	return s.options.Line.Answer(ctx, answer)
}

// StopJob cancels one job, and returns a channel that is closed once the copy has its end.
func (s *Stub) StopJob(ctx context.Context, id string) (<-chan struct{}, error) {
	if err := s.awaitArrival(ctx); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	defer close(done)
	if err := s.options.Line.StopJob(ctx, handoff.JobRef{Run: s.Record().ID, Job: id}); err != nil {
		return nil, err
	}
	return done, s.Refresh(ctx, 0)
}

// awaitArrival returns once the deputy has the run, since until then it would find
// nothing to stop. It fails as soon as the deputy cannot be reached.
func (s *Stub) awaitArrival(ctx context.Context) error {
	for {
		changed := s.changed.Next()
		_, linkChanged := s.options.Line.State()
		rec := s.Record()
		if s.Stale() && s.Holdup().On != "" {
			return jobs.Errorf(jobs.CodeUnreachable, "%s drives run %s, and cannot be reached: try again later", rec.Computer, rec.ID)
		}
		if rec.Status != api.Running || !rec.Handover.Sending {
			return nil
		}
		select {
		case <-changed:
		case <-linkChanged:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
