package transport

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/login"
	"github.com/packetflow/packetflow/transport/wire"
)

// scriptedRoute takes a second over each attempt, which try may then fail.
type scriptedRoute struct {
	attempts atomic.Int32
	try      func(context.Context, Login) error
}

type greeter struct{ jobs.Host }

func (greeter) Hello(context.Context) (jobs.Hello, error) { return jobs.Hello{}, nil }

func (r *scriptedRoute) open(ctx context.Context, a *attempt) (*connection, error) {
	r.attempts.Add(1)
	time.Sleep(time.Second)
	if err := r.try(ctx, a.login()); err != nil {
		return nil, err
	}
	near, far := net.Pipe()
	go func() { _ = wire.Serve(context.WithoutCancel(ctx), far, greeter{}) }()
	session, err := wire.Open(ctx, near)
	return &connection{session: session}, err
}

func (r *scriptedRoute) hangUp() {}

func (r *scriptedRoute) checks(context.Context, Login) []jobs.Check { return nil }

// onFakeClock must not run in parallel: yamux keeps timers in a pool, which is
// emptied here so that none crosses between the two clocks.
func onFakeClock(t *testing.T, try func(context.Context, Login) error, test func(*testing.T, *Link, *atomic.Int32)) {
	emptyPools := func() { runtime.GC(); runtime.GC() }
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) {
		r := &scriptedRoute{try: try}
		l := newLink("box", r, idleLimit)
		test(t, l, &r.attempts)
		l.Close()
		time.Sleep(time.Hour)
	})
}

func wantLink(t *testing.T, l *Link, attempts *atomic.Int32, phase Phase, count int32) {
	t.Helper()
	synctest.Wait()
	if state, _ := l.State(); state.Phase != phase || attempts.Load() != count {
		t.Fatalf("the link is %v after %d attempts, want %s after %d", state, attempts.Load(), phase, count)
	}
}

func TestCallersShareOneAttempt(t *testing.T) {
	down := func(context.Context, Login) error { return errors.New("no route") }
	onFakeClock(t, down, func(t *testing.T, l *Link, attempts *atomic.Int32) {
		done := make(chan error)
		for range 5 {
			go func() { done <- l.Connect(t.Context(), Login{}) }()
		}
		for range 5 {
			wantError(t, <-done, jobs.CodeUnreachable, "box", "no route")
		}
		time.Sleep(time.Hour)
		wantLink(t, l, attempts, PhaseIdle, 1)
	})
}

func TestRetriesBackOffAndEndWithTheLastUser(t *testing.T) {
	down := func(context.Context, Login) error { return errors.New("no route") }
	onFakeClock(t, down, func(t *testing.T, l *Link, attempts *atomic.Int32) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		_, err := l.Host().Hello(ctx)
		wantError(t, err, jobs.CodeTimeout)
		count := attempts.Load()
		if count < 50 || count > 110 {
			t.Errorf("%d attempts in ten minutes", count)
		}
		time.Sleep(time.Hour)
		wantLink(t, l, attempts, PhaseIdle, count)
	})
}

func TestIdleLinkClosesUnlessHeld(t *testing.T) {
	onFakeClock(t, func(context.Context, Login) error { return nil }, func(t *testing.T, l *Link, attempts *atomic.Int32) {
		release := l.Hold()
		time.Sleep(time.Minute)
		wantLink(t, l, attempts, PhaseIdle, 0)
		must(t, l.Connect(t.Context(), Login{}))
		time.Sleep(time.Hour)
		release()
		release()
		time.Sleep(idleLimit - time.Second)
		wantLink(t, l, attempts, PhaseUp, 1)
		time.Sleep(2 * time.Second)
		wantLink(t, l, attempts, PhaseIdle, 1)
		_, err := l.Host().Hello(t.Context())
		must(t, err)
		wantLink(t, l, attempts, PhaseUp, 2)
	})
}

func TestRefusedLoginIsRetriedOnlyWhenOffered(t *testing.T) {
	needsAgent := func(_ context.Context, l Login) error {
		if envlist.Get(l.Env, "SSH_AUTH_SOCK") != "good" {
			return fmt.Errorf("refused: %w", login.ErrNeedsPerson)
		}
		return nil
	}
	onFakeClock(t, needsAgent, func(t *testing.T, l *Link, attempts *atomic.Int32) {
		defer l.Hold()()
		wantError(t, l.Connect(t.Context(), Login{}), jobs.CodeUnreachable)
		time.Sleep(time.Hour)
		wantLink(t, l, attempts, PhaseNeedsLogin, 1)
		for range 60 {
			l.Offer([]string{"HOME=/home/me"})
			time.Sleep(time.Second)
		}
		wantLink(t, l, attempts, PhaseNeedsLogin, 2)
		l.Offer([]string{"SSH_AUTH_SOCK=good"})
		time.Sleep(2 * time.Second)
		wantLink(t, l, attempts, PhaseUp, 3)
	})
}

func askPassword(ctx context.Context, l Login) error {
	if l.Prompt == nil {
		return login.ErrNeedsPerson
	}
	_, err := l.Prompt(ctx, Prompt{})
	return err
}

var answering = Login{Prompt: func(context.Context, Prompt) (string, error) { return "secret", nil }}

func TestCallerIsNotFailedByABackgroundAttempt(t *testing.T) {
	onFakeClock(t, askPassword, func(t *testing.T, l *Link, attempts *atomic.Int32) {
		go func() { _, _ = l.Host().Hello(t.Context()) }()
		wantLink(t, l, attempts, PhaseConnecting, 1)
		must(t, l.Connect(t.Context(), answering))
		wantLink(t, l, attempts, PhaseUp, 2)
	})
}

func TestPromptMovesOnWhenACallerLeaves(t *testing.T) {
	onFakeClock(t, askPassword, func(t *testing.T, l *Link, attempts *atomic.Int32) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		go func() {
			_ = l.Connect(ctx, Login{Prompt: func(ctx context.Context, _ Prompt) (string, error) {
				<-ctx.Done()
				return "", ctx.Err()
			}})
		}()
		synctest.Wait()
		must(t, l.Connect(t.Context(), answering))
		wantLink(t, l, attempts, PhaseUp, 1)
	})
}
