package transport

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/packetflow/packetflow/internal/envlist"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/remotefs"
	"github.com/packetflow/packetflow/transport/wire"
)

// route is one kind of way to an agent. The link's goroutine owns it.
type route interface {
	// open makes one attempt.
	open(ctx context.Context, a *attempt) (*connection, error)
	// checks reports on the login, and is the one method that others call.
	checks(ctx context.Context, login Login) []jobs.Check
	// hangUp closes whatever open keeps between attempts.
	hangUp()
}

// connection is a session with an agent, and the way to its computer's files.
type connection struct {
	session *wire.Session
	read    func(ctx context.Context, path string) (remotefs.Node, error)
	// checks reports on the SSH connection under it, if there is one.
	checks func(ctx context.Context) []jobs.Check
	// standIn is the login host's agent, if this one is in an allocation.
	standIn *connection
	// lanes carry outputs beside the session. It is nil without SSH.
	lanes *lanes
}

func (c *connection) alive() bool { return c != nil && isOpen(c.session) }

func isOpen(session *wire.Session) bool {
	select {
	case <-session.Done():
		return false
	default:
		return true
	}
}

// Link is the one connection to a computer. It is safe for concurrent use.
type Link struct {
	name   string
	route  route
	host   jobs.Host
	deputy *Deputy
	// linger is how long an unused session stays; the route stays for idleLimit.
	linger time.Duration

	ctx  context.Context
	stop context.CancelFunc
	done chan struct{}
	wake chan struct{} // tells the link's goroutine to look again

	mu      sync.Mutex
	state   State
	changed chan struct{}
	conn    *connection
	attempt *attempt
	env     []string
	// standIn serves some needs while conn is nil, and more of them if vacant.
	standIn *connection
	vacant  bool
	refusal *jobs.Error // the latest failure that waiting calls must not sit out

	callers []*caller              // in Connect
	waiting [needLoginHost + 1]int // the calls in await, by their need
	holds   int
	// left is set from when a holder or caller goes until another comes. An
	// attempt that nobody else wants is then given up.
	left     bool
	lastUse  time.Time
	failures int
	retryAt  time.Time
	blocked  bool // no attempt in the background can succeed
}

// caller is a call of Connect or Allocate.
type caller struct {
	ctx       context.Context
	login     Login
	allocates bool
	result    chan error
}

func newLink(name string, r route, linger time.Duration) *Link {
	l := &Link{
		name: name, route: r, linger: linger, done: make(chan struct{}), wake: make(chan struct{}, 1),
		state: State{Phase: PhaseIdle}, changed: make(chan struct{}), lastUse: time.Now(),
	}
	l.ctx, l.stop = context.WithCancel(context.Background())
	l.host = l.client(needAgent)
	go l.run()
	return l
}

// Host is the computer. Its calls connect if need be, and wait through
// reconnects until their context ends. One that waits for a Slurm allocation
// also fails if that is refused, or ends before its agent answers.
func (l *Link) Host() jobs.Host { return l.host }

// Reserver keeps the computer's reservations. Its calls wait as those of Host
// do, and take no Slurm allocation.
func (l *Link) Reserver() jobs.Reserver { return l.client(needFiles).(jobs.Reserver) }

// Salvager gets at unfinished work. Its calls wait as those of Reserver do.
func (l *Link) Salvager() jobs.Salvager { return l.client(needFiles).(jobs.Salvager) }

// Combiner merges the work of jobs. Its calls wait as those of Reserver do.
func (l *Link) Combiner() jobs.Combiner { return l.client(needFiles).(jobs.Combiner) }

// Steerer reaches running jobs. Its calls wait as those of Host do, and take no new Slurm allocation.
func (l *Link) Steerer() jobs.Steerer { return l.client(needJournals).(jobs.Steerer) }

// Sheller opens shells where jobs work. Its calls wait as those of Host do, and take no new Slurm allocation.
func (l *Link) Sheller() jobs.Sheller { return l.client(needJournals).(jobs.Sheller) }

// Connect returns at once if the link is up. Otherwise it makes one attempt,
// which concurrent callers share, and fails with jobs.CodeUnreachable. The
// link keeps login.Env for reconnecting.
//
// On a Slurm computer it takes no allocation: without one, it reaches the login host.
func (l *Link) Connect(ctx context.Context, login Login) error { return l.connect(ctx, login, false) }

// Allocate is Connect, but on a Slurm computer it returns once an allocation is
// queued or running. Slurm's refusal has jobs.CodeInvalid. The allocation is
// cancelled if the last holder goes while it is still queued.
func (l *Link) Allocate(ctx context.Context, login Login) error { return l.connect(ctx, login, true) }

func (l *Link) connect(ctx context.Context, login Login, allocates bool) error {
	c := &caller{ctx: ctx, login: login, allocates: allocates, result: make(chan error, 1)}
	l.update(func() {
		l.left = false
		if login.Env != nil {
			l.env = login.Env
		}
		if l.conn.alive() || l.state.Phase == PhaseQueued {
			c.result <- nil
		} else {
			l.callers = append(l.callers, c)
		}
	})
	select {
	case err := <-c.result:
		return err
	case <-l.ctx.Done():
		return l.closed()
	case <-ctx.Done():
		l.update(func() {
			l.callers = slices.DeleteFunc(l.callers, func(other *caller) bool { return other == c })
			l.left = true
		})
		return context.Cause(ctx)
	}
}

// Offer gives the link a user's environment for reconnecting, and does not
// wait. A link that needs a login and is in use tries again: at once with
// another ssh-agent, and else at a pace that will not get the user locked out.
func (l *Link) Offer(env []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if envlist.Get(env, "SSH_AUTH_SOCK") != envlist.Get(l.env, "SSH_AUTH_SOCK") {
		l.retryAt = time.Time{}
	}
	l.env = env
	l.blocked = false
	l.nudge()
}

// Hold keeps the link open, and reconnecting, until release is called.
func (l *Link) Hold() (release func()) {
	l.update(func() {
		l.holds++
		l.left = false
	})
	return sync.OnceFunc(func() {
		l.update(func() {
			l.holds--
			l.left = true
		})
	})
}

// Close ends the link for good. Jobs on the computer go on.
func (l *Link) Close() {
	l.stop()
	<-l.done
}

func (l *Link) closed() error {
	return jobs.Errorf(jobs.CodeUnreachable, "the link to %s was closed", l.name)
}

// update records a change in who uses the link.
func (l *Link) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.touch()
	if l.attempt != nil && l.left && !l.used() {
		l.attempt.cancel(errUnwanted)
	}
	l.nudge()
}

func (l *Link) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// used reports whether anyone holds the link or waits for it. It requires l.mu.
func (l *Link) used() bool { return len(l.callers)+l.pending()+l.holds > 0 }

// pending counts the calls that wait for a connection. It requires l.mu.
func (l *Link) pending() (calls int) {
	for _, n := range l.waiting {
		calls += n
	}
	return calls
}

// touch requires l.mu.
func (l *Link) touch() { l.lastUse = time.Now() }
