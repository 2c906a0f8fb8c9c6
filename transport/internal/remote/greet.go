package remote

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/wire"
)

const (
	greetLimit = 2 * time.Minute
	// heartbeat lets the agent tell a client that only listens from one that is gone.
	heartbeat = 30 * time.Second
)

// ErrNoGreeting is a script that neither ended nor became an agent.
var ErrNoGreeting = errors.New("the agent did not answer in " + greetLimit.String())

// Declined is what a script said instead of becoming an agent.
type Declined struct{ Word, Rest string }

func (d *Declined) Error() string { return Clean(d.Word + " " + d.Rest) }

// Greet runs a script that prints its marker and then speaks the wire
// protocol. The greeting is sent right behind the script, to save a round trip.
func (c *Conn) Greet(ctx context.Context, script string) (*wire.Session, error) {
	session, err := c.greetOn(ctx, c.openShell, script)
	if err != nil {
		return nil, err
	}
	c.session.CompareAndSwap(nil, session)
	go func() {
		defer c.session.CompareAndSwap(session, nil)
		for {
			select {
			case <-session.Done():
				return
			case <-time.After(heartbeat):
				_, _ = session.Ping()
			}
		}
	}()
	return session, nil
}

// GreetSpare is Greet for a session that the caller can do without. If the server
// allows no more channels, it fails at once, and nothing is given up to make room.
func (c *Conn) GreetSpare(ctx context.Context, script string) (*wire.Session, error) {
	return c.greetOn(ctx, c.openSpare, script)
}

func (c *Conn) greetOn(ctx context.Context, open opener, script string) (*wire.Session, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, greetLimit, ErrNoGreeting)
	defer cancel()
	session, err := c.greet(ctx, open, script, !c.replaced.Load())
	if errors.Is(err, errReplaced) {
		session, err = c.greet(ctx, open, script, false)
	}
	return session, err
}

func (c *Conn) greet(ctx context.Context, open opener, script string, eager bool) (*wire.Session, error) {
	s, err := c.start(open, script, eager)
	if err != nil {
		return nil, err
	}
	declined := make(chan *Declined, 1)
	go func() {
		defer close(declined)
		if text, ok := <-s.said; ok {
			word, rest, _ := strings.Cut(text, " ")
			declined <- &Declined{Word: word, Rest: rest}
			_ = s.Close()
		}
	}()
	if !eager {
		select {
		case <-s.started:
		case <-s.stderrDone:
		case <-s.ctx.Done():
		case <-ctx.Done():
		}
	}
	session, err := wire.Open(ctx, greeting{s})
	if err == nil {
		return session, nil
	}
	if _, refused := errors.AsType[*jobs.Error](err); refused || ctx.Err() != nil {
		return nil, err
	}
	if cause := context.Cause(s.ctx); errors.Is(cause, errNoStart) {
		return nil, cause
	}
	if d := <-declined; d != nil {
		return nil, d
	}
	return nil, s.ended()
}

// greeting leaves it to the reader to find that a script has ended, so that
// its last words are not lost to a failed write.
type greeting struct{ *Script }

func (g greeting) Write(p []byte) (int, error) {
	_, _ = g.Script.Write(p)
	return len(p), nil
}
