package transport

import (
	"context"
	"errors"
	"slices"
	"time"
)

// attempt is one try at connecting, as a route sees it.
type attempt struct {
	link   *Link
	ctx    context.Context
	cancel context.CancelCauseFunc
	env    []string
	// attended is set if it was started for a caller of Connect.
	attended bool
}

func (a *attempt) callers() []*caller {
	a.link.mu.Lock()
	defer a.link.mu.Unlock()
	return slices.Clone(a.link.callers)
}

// notice tells everyone who is waiting what the attempt is busy with.
func (a *attempt) notice(text string) {
	a.link.mu.Lock()
	a.link.set(a.link.state.Phase, text)
	a.link.mu.Unlock()
	for _, c := range a.callers() {
		if c.login.Notice != nil {
			c.login.Notice(a.link.name + ": " + text)
		}
	}
}

// login stands for all the callers. It has no Prompt if none of them has.
func (a *attempt) login() Login {
	login := Login{Env: a.env, Notice: a.notice}
	if a.attended && a.asker() != nil {
		login.Prompt = a.prompt
	}
	return login
}

func (a *attempt) asker() *caller {
	for _, c := range a.callers() {
		if c.login.Prompt != nil && c.ctx.Err() == nil {
			return c
		}
	}
	return nil
}

// prompt asks one caller, and the next if that one leaves without answering.
func (a *attempt) prompt(ctx context.Context, prompt Prompt) (string, error) {
	for c := a.asker(); c != nil; c = a.asker() {
		asking, cancel := context.WithCancel(c.ctx)
		stop := context.AfterFunc(ctx, cancel)
		answer, err := c.login.Prompt(asking, prompt)
		stop()
		cancel()
		if err == nil || c.ctx.Err() == nil {
			return answer, err
		}
	}
	return "", errors.New("nobody is there to answer")
}

// standBy has the login host's agent serve the calls that need no allocation.
// vacant says that no job can be running, so it may answer from the journals too.
func (a *attempt) standBy(standIn *connection, vacant bool) {
	l := a.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.standIn != standIn || l.vacant != vacant {
		l.standIn, l.vacant = standIn, vacant
		l.announce()
	}
}

// needsAgent reports whether anyone is waiting for more than a stand-in.
func (a *attempt) needsAgent() bool {
	a.link.mu.Lock()
	defer a.link.mu.Unlock()
	return a.link.waiting[needAgent] > 0 || slices.ContainsFunc(a.link.callers, func(c *caller) bool { return c.allocates })
}

// queued lets the callers of Connect return while the attempt waits in Slurm's queue.
// If nobody has used the link for a while, it ends the attempt, which gives the place up.
func (a *attempt) queued(detail string) {
	l := a.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.used() && time.Since(l.lastUse) > l.linger {
		a.cancel(errUnwanted)
	}
	l.failures = 0
	l.set(PhaseQueued, detail)
	l.answer(nil)
}

// introduce lets a stand-in serve files, before anything is known of the jobs.
func (a *attempt) introduce(standIn *connection) {
	a.link.mu.Lock()
	known := a.link.standIn == standIn
	a.link.mu.Unlock()
	if !known {
		a.standBy(standIn, false)
	}
}

// slow lets the callers of Connect return while Slurm has yet to answer, unless the attempt has queued or ended.
func (a *attempt) slow(detail string) {
	l := a.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.attempt == a && a.ctx.Err() == nil && l.state.Phase != PhaseQueued {
		l.set(PhaseQueued, detail)
		l.answer(nil)
	}
}

// leaving takes an attempt that was given up out of the queue, so that a new
// caller of Connect waits for the next one.
func (a *attempt) leaving(detail string) {
	a.link.mu.Lock()
	defer a.link.mu.Unlock()
	a.link.set(PhaseConnecting, detail)
}

// wanted reports whether anyone uses the link.
func (a *attempt) wanted() bool {
	a.link.mu.Lock()
	defer a.link.mu.Unlock()
	return a.link.used()
}
