package transport

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 10 * time.Second
	// loginBackoff keeps refused logins below what fail2ban and its like allow.
	loginBackoff = 3 * time.Minute
	idleLimit    = 10 * time.Minute
)

var errUnwanted = errors.New("nobody is waiting for the link")

// run is the link's goroutine. It alone opens and closes connections.
func (l *Link) run() {
	defer close(l.done)
	defer l.disconnect()
	for l.ctx.Err() == nil {
		l.mu.Lock()
		conn := l.conn
		if conn != nil && !conn.alive() {
			conn, l.conn = nil, nil
			l.rest("the connection was lost")
		}
		var a *attempt
		var unused time.Duration
		if !l.used() {
			unused = time.Since(l.lastUse)
		}
		wait := l.linger - unused%l.linger
		if conn == nil {
			a, wait = l.due(wait)
		} else if unused >= l.linger {
			l.conn = nil
			l.set(PhaseIdle, "")
		}
		l.mu.Unlock()

		switch {
		case a != nil:
			conn, err := l.route.open(a.ctx, a)
			l.finish(a, conn, err)
			continue
		case unused >= idleLimit:
			l.disconnect()
		}
		if conn != nil && unused >= l.linger {
			_ = conn.session.Close()
		}
		l.sleep(conn, wait)
	}
}

func (l *Link) sleep(conn *connection, limit time.Duration) {
	var cut <-chan struct{}
	if conn != nil {
		cut = conn.session.Done()
	}
	select {
	case <-cut:
	case <-l.wake:
	case <-l.ctx.Done():
	case <-time.After(limit):
	}
}

func (l *Link) disconnect() {
	l.mu.Lock()
	conn := l.conn
	l.conn, l.standIn = nil, nil
	l.set(PhaseIdle, "")
	l.mu.Unlock()
	l.route.hangUp()
	if conn != nil {
		_ = conn.session.Close()
	}
}

// rest sets the state between attempts. It requires l.mu.
func (l *Link) rest(why string) {
	if l.holds+l.pending() > 0 {
		l.set(PhaseReconnecting, why)
	} else {
		l.set(PhaseIdle, why)
	}
}

// due starts an attempt if it is time for one, and else shortens wait to when
// it will be. Holding a link does not open it: that is for Connect, which
// brings the credentials. It requires l.mu.
func (l *Link) due(wait time.Duration) (*attempt, time.Duration) {
	if len(l.callers) == 0 {
		wanted := l.pending() > 0 || l.holds > 0 && l.state.Phase != PhaseIdle
		if !wanted && l.state.Phase == PhaseReconnecting {
			l.set(PhaseIdle, l.state.Detail)
		}
		if !wanted || l.blocked {
			return nil, wait
		}
		if early := time.Until(l.retryAt); early > 0 {
			return nil, min(wait, early)
		}
	}
	a := &attempt{link: l, env: l.env, attended: len(l.callers) > 0}
	a.ctx, a.cancel = context.WithCancelCause(l.ctx)
	l.attempt = a
	switch l.state.Phase {
	case PhaseIdle:
		l.set(PhaseConnecting, "")
	case PhaseNeedsLogin:
		l.set(PhaseReconnecting, "")
	}
	return a, 0
}

// finish records the outcome of an attempt.
func (l *Link) finish(a *attempt, conn *connection, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	givenUp := a.ctx.Err() != nil
	a.cancel(nil)
	l.attempt = nil
	l.blocked = false
	switch {
	case err == nil:
		l.conn, l.standIn = conn, nil
		l.failures = 0
		l.retryAt = time.Now().Add(minBackoff)
		l.set(PhaseUp, "")
		l.answer(nil)
		return
	case givenUp:
		l.set(PhaseIdle, "")
		return
	case errors.Is(err, errNoAllocation):
		l.set(PhaseIdle, err.Error())
		var allocating []*caller // these have just joined, and get the next attempt
		for _, c := range l.callers {
			if c.allocates {
				allocating = append(allocating, c)
			} else {
				c.result <- nil
			}
		}
		l.callers = allocating
		return
	}
	failure := unreachable(l.name, err)
	if _, final := errors.AsType[refused](err); final {
		// The waiting calls need a moment to leave, or they would cause a retry.
		l.retryAt = time.Now().Add(time.Second)
		l.refusal = failure
		l.answer(failure)
		l.set(PhaseIdle, failure.Message)
		l.announce()
		return
	}
	// Callers who joined an attempt that was made without them get their own.
	if a.attended {
		l.answer(failure)
	}
	if needsPerson(err) {
		l.blocked = true
		l.retryAt = time.Now().Add(loginBackoff)
		l.set(PhaseNeedsLogin, failure.Message)
		return
	}
	backoff := min(minBackoff<<min(l.failures, 10), maxBackoff)
	l.failures++
	l.retryAt = time.Now().Add(backoff/2 + rand.N(backoff/2))
	l.rest(failure.Message)
}

// answer ends every call of Connect. It requires l.mu.
func (l *Link) answer(err error) {
	for _, c := range l.callers {
		c.result <- err
	}
	l.callers = nil
}

// unreachable keeps CodeInvalid, for a mistake in how the computer was described.
func unreachable(name string, err error) *jobs.Error {
	if jobs.CodeOf(err) == jobs.CodeInvalid {
		return jobs.Errorf(jobs.CodeInvalid, "computer %s: %v", name, err)
	}
	return jobs.Errorf(jobs.CodeUnreachable, "cannot reach %s: %v", name, err)
}
