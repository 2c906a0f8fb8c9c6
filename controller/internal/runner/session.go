package runner

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

const (
	// startLimit bounds the start of the process, which is not the script's time.
	startLimit = 30 * time.Second
	// stopGrace is how long a spinning script gets to name its line.
	stopGrace = time.Second
	// maxTurnFrames ends a loop that the clock would be slow to catch, because
	// it spends nearly all its time in the Host.
	maxTurnFrames = 100_000
)

// session is the parent's side of one evaluation. The goroutine in serve owns it.
//
// A turn is the child's work on one frame, the first or a reply, until it yields. The watchdog bounds each turn.
type session struct {
	child *process
	host  Host
	spin  time.Duration

	outcomes chan outcome
	over     chan struct{} // closed when nobody takes outcomes any more

	ready  bool
	turns  int           // frames sent that the child has not worked off
	spun   time.Duration // spent waiting for the current turn
	frames int           // received in the current turn
}

// outcome is how a call ended.
type outcome struct {
	index int
	value json.RawMessage
	err   error
}

func (s *session) serve(ctx context.Context, first frame) (json.RawMessage, error) {
	defer close(s.over)
	s.child.send(first)
	s.turns++

	// No single wait counts for more than a step, so a machine that sleeps or
	// stalls costs the script one step at most. Time in the Host is not counted.
	step := max(s.spin/20, time.Millisecond)
	tick := time.NewTicker(step)
	defer tick.Stop()
	for {
		var clock <-chan time.Time
		if s.turns > 0 {
			clock = tick.C
		}
		var (
			f     frame
			ended *outcome
			alive = true
			began = time.Now()
		)
		select {
		case f, alive = <-s.child.frames:
		case o := <-s.outcomes:
			ended = &o
		case <-clock:
		case <-ctx.Done():
		}
		if clock != nil {
			s.spun += min(time.Since(began), step)
		}

		var err error
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !alive:
			return nil, s.child.died()
		case f.Op == opDone:
			return f.Value, nil
		case f.Op == opFailed:
			return nil, f.Error
		case ended != nil:
			err = s.reply(*ended)
		case f.Op != "":
			err = s.handle(ctx, f)
		}
		if err == nil {
			err = s.watchdog(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *session) handle(ctx context.Context, f frame) error {
	s.frames++
	switch f.Op {
	case opReady:
		s.ready, s.spun = true, 0
	case opYield:
		s.turns--
		s.spun, s.frames = 0, 0
	case opAgent:
		return s.dispatch(ctx, s.host.Agent, *f.Call)
	case opWorkflow:
		return s.dispatch(ctx, s.host.Workflow, *f.Call)
	case opVerify:
		return s.dispatch(ctx, s.host.Verify, *f.Call)
	case opDeliver:
		return s.dispatch(ctx, s.host.Deliver, *f.Call)
	case opExpect:
		return Fatal(s.host.ExpectCalls(f.Count, f.Call.Line))
	case opMark:
		s.host.MarkFailed(f.Text)
	case opPhase:
		s.host.Phase(f.Text)
	case opLog:
		s.host.Log(f.Text)
	case opDropped:
		s.host.Dropped(f.Text, f.Error)
	case opBudget:
		total, spent := s.host.Budget()
		s.child.send(frame{Op: opBudget, Budget: budget{Total: total, Spent: spent}})
	}
	return nil
}

func (s *session) dispatch(ctx context.Context, register func(context.Context, Call) (Wait, error), call Call) error {
	wait, err := register(ctx, call)
	if err != nil {
		return s.reply(outcome{index: call.Index, err: err})
	}
	go func() {
		value, err := wait()
		if err == nil {
			err = checkValue("the call's result", value)
		}
		select {
		case s.outcomes <- outcome{call.Index, value, err}:
		case <-s.over:
		}
	}()
	return nil
}

// reply passes an outcome to the script, or returns its error if that is fatal.
func (s *session) reply(o outcome) error {
	if errors.As(o.err, new(fatalError)) {
		return o.err
	}
	f := frame{Op: opReply, Index: o.index, Value: o.value}
	if o.err != nil {
		f.Value, f.Error = nil, failure(KindException, "%v", o.err)
	}
	s.child.send(f)
	s.turns++
	return nil
}

// watchdog returns an error once the current turn has gone on for too long.
func (s *session) watchdog(ctx context.Context) error {
	switch {
	case !s.ready && s.spun > startLimit:
		return failure(KindCrashed, "the script's process did not start within %v", startLimit)
	case s.ready && s.spun > s.spin:
		return s.locate(ctx, failure(KindCPU,
			"the script ran for %v without waiting for an agent; look for an endless loop or a slow regular expression", s.spin))
	case s.frames > maxTurnFrames:
		return s.locate(ctx, failure(KindCPU,
			"the script made over %d calls without waiting for an agent; look for an endless loop", maxTurnFrames))
	}
	return nil
}

// locate adds the script's position to e, if the child can tell it: inside a
// regular expression it cannot.
func (s *session) locate(ctx context.Context, e *Error) *Error {
	s.child.send(frame{Op: opStop})
	ctx, cancel := context.WithTimeout(ctx, stopGrace)
	defer cancel()
	defer context.AfterFunc(ctx, s.child.kill)()
	for f := range s.child.frames {
		if f.Op == opFailed {
			e.Line, e.Stack = f.Error.Line, f.Error.Stack
			break
		}
	}
	return e
}
