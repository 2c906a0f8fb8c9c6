package stub

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/jobs"
)

const (
	firstPause, maxPause = 50 * time.Millisecond, 10 * time.Second
	// abandonPatience is how long `stop --abandon` waits for the deputy before the run ends here anyway.
	// lateDelivery is how long the stub then goes on trying to tell the deputy.
	abandonPatience = 2 * time.Second
	lateDelivery    = time.Hour
)

var (
	errNews      = errors.New("the deputy has something to hear")
	errAbandoned = errors.New("the run was abandoned")
)

// Follow keeps in touch with the deputy until the run has ended. It reports
// false if life ends first. background runs what may outlast the run. The caller holds the link.
func (s *Stub) Follow(life context.Context, background func(func(context.Context))) (ended bool) {
	ctx, cancel := context.WithCancelCause(life)
	defer cancel(nil)
	go s.watch(ctx, cancel)
	for pause := firstPause; ; {
		news := s.news.Next()
		heard, err := s.call(ctx, false)
		switch {
		case life.Err() != nil:
			return false
		case s.Record().Status != api.Running:
			return true
		case errors.Is(context.Cause(ctx), errAbandoned):
			return s.giveUp(life, background)
		case err == nil || errors.Is(err, errNews):
			continue
		case heard:
			pause = firstPause
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, maxPause)
		case <-news:
		case <-ctx.Done():
		}
	}
}

// Pull brings the copy of an ended run up to date. The run may then be running again.
func (s *Stub) Pull(ctx context.Context) (err error) {
	for range 3 {
		_, err = s.call(ctx, true)
		if !handoff.Cut(err) {
			break
		}
	}
	return err
}

// watch tells the run's watchers of changes in the link, and ends the following
// of a run whose abandon the deputy does not confirm soon.
func (s *Stub) watch(ctx context.Context, cancel context.CancelCauseFunc) {
	var patience <-chan time.Time
	for {
		_, link := s.options.Line.State()
		s.changed.Fire()
		news := s.news.Next()
		if handover := s.Record().Handover; handover != nil && handover.Abandon && patience == nil {
			patience = time.After(abandonPatience)
		}
		select {
		case <-link:
		case <-news:
		case <-patience:
			cancel(errAbandoned)
		case <-ctx.Done():
			return
		}
	}
}

// call makes one Follow call to the deputy, which with once ends after the first update. heard says that an update
// came.
//
// A call brings the deputy only what was known as it began. So news, such as a stop or a key, cuts it short with
// errNews, and the next call brings that. While the run itself is being sent, which may take long, only a stop
// does.
func (s *Stub) call(parent context.Context, once bool) (heard bool, err error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	news, stopped := s.news.Next(), s.stopped.Next()
	follow, asked, err := s.request()
	if err != nil {
		return false, s.fail(parent, asked, err)
	}
	follow.Once = once
	interruptAt := func(event <-chan struct{}) {
		select {
		case <-event:
			cancel(errNews)
		case <-ctx.Done():
		}
	}
	interruptible := sync.OnceFunc(func() { go interruptAt(news) })
	switch {
	case follow.Parcel == nil:
		interruptible()
	case !follow.Stop:
		go interruptAt(stopped)
	}
	err = s.options.Line.Follow(ctx, follow, func(update handoff.Update) error {
		heard = true
		owesKey, err := s.hear(parent, update, follow, asked)
		interruptible()
		if owesKey && !once && err == nil {
			return errNews
		}
		return err
	})
	if err != nil && errors.Is(cmp.Or(context.Cause(ctx), err), errNews) {
		return heard, errNews
	}
	return heard, s.fail(parent, asked, err)
}

// request is all that the deputy has to hear now. asked is the number of the last Refresh that its answer will
// serve.
func (s *Stub) request() (follow handoff.Follow, asked int, err error) {
	s.mu.Lock()
	id, handover := s.copy.ID, *s.copy.Handover
	follow = handoff.Follow{
		Deputy: handover.Deputy, Run: id, Stop: handover.Stop, Abandon: handover.Abandon,
		Attended: s.attendants > 0, Seen: s.copy.theirs, Keys: s.keys.Only(s.copy.lacks),
	}
	if handover.Sending {
		follow.Keys = s.keys
	}
	asked, running := s.asked, s.copy.Status == api.Running
	s.mu.Unlock()
	if handover.Sending && running {
		follow.Parcel, err = handoff.Pack(s.options.Store, id)
	}
	return follow, asked, err
}

// fail notes how a call ended. If the deputy has no record of the run, that ends the run.
func (s *Stub) fail(ctx context.Context, asked int, err error) error {
	if code := jobs.CodeOf(err); ctx.Err() == nil && (code == jobs.CodeLost || code == jobs.CodeNotFound) {
		return s.lose(ctx)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live = false
	s.failed = asked
	if handoff.Cut(err) {
		s.fault = errors.New("the deputy does not answer")
	} else if ctx.Err() == nil {
		s.fault = err
	}
	s.changed.Fire()
	return err
}

// Refresh returns once the deputy has sent an update that is newer than this call. It does not ask if the deputy
// is in touch, and its last update is no older than within.
func (s *Stub) Refresh(ctx context.Context, within time.Duration) error {
	s.mu.Lock()
	// By the wall clock, since a laptop that has slept may not know yet that its link is dead.
	recent := s.inTouch() && time.Since(s.heard.Round(0)) < within
	s.asked++
	mine := s.asked
	s.mu.Unlock()
	if recent {
		return nil
	}
	s.news.Fire()
	for {
		changed := s.changed.Next()
		s.mu.Lock()
		answered := s.answered >= mine || s.copy.Status != api.Running
		refusal, refused := errors.AsType[*jobs.Error](s.fault)
		refused = refused && s.failed >= mine
		s.mu.Unlock()
		if answered {
			return nil
		}
		if refused {
			return refusal
		}
		select {
		case <-changed:
		case <-ctx.Done():
			s.mu.Lock()
			defer s.mu.Unlock()
			s.live = s.live && s.answered >= mine
			return context.Cause(ctx)
		}
	}
}

// Delivered returns a channel that is closed once the deputy has confirmed the run, or ctx has ended.
func (s *Stub) Delivered(ctx context.Context) <-chan struct{} {
	delivered := make(chan struct{})
	go func() {
		defer close(delivered)
		for ctx.Err() == nil {
			changed := s.changed.Next()
			if rec := s.Record(); rec.Status != api.Running || !rec.Handover.Sending {
				return
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	return delivered
}
