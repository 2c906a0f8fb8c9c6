package transport

import (
	"context"
	"errors"
	"time"

	"github.com/packetflow/packetflow/transport/internal/slurm"
)

const (
	// slurmLinger is short because the agent keeps its allocation for as long
	// as it has a client, and then for slurmIdle.
	slurmLinger = time.Minute
	slurmIdle   = 5 * time.Minute

	// slurmPatience is how long Checks waits for an allocation to start.
	slurmPatience = 10 * time.Second
)

// errNoAllocation ends an attempt that found no allocation and needed none.
var errNoAllocation = errors.New("there is no Slurm allocation")

// refused is a failure that trying again would only repeat, at the cost of an
// allocation each time. It fails the calls that are waiting for one.
type refused struct{ error }

func (r refused) Unwrap() error { return r.error }

// slurmRoute reaches an agent in an allocation through the login host, where
// a stand-in that runs no job answers meanwhile.
type slurmRoute struct {
	*sshRoute
	idle, patience time.Duration
	standIn        *connection
	// queue stays open while the stand-in is all that is needed, because
	// opening it runs the user's profile.
	queue *slurm.Queue

	// answered is set once squeue has worked, after which no failure of it is taken as final.
	answered bool
	// unlisted is the latest submission until squeue shows it. It outlasts a cut link.
	unlisted *submission
}

func newSlurmLink(r *slurmRoute, linger time.Duration) *Link {
	l := newLink(r.target.Name, r, linger)
	l.host = newSlurmHost(l)
	return l
}

func (r *slurmRoute) hangUp() {
	r.closeQueue()
	r.sshRoute.hangUp()
	r.standIn = nil
}

func (r *slurmRoute) closeQueue() {
	if r.queue != nil {
		r.queue.Close()
		r.queue = nil
	}
}

func (r *slurmRoute) open(ctx context.Context, a *attempt) (*connection, error) {
	options, err := slurm.Split(r.target.Slurm)
	if err != nil {
		return nil, refused{err}
	}
	// A run that is stopped while it reconnects may still have a place in the
	// queue, and only the login host can cancel that.
	login := ctx
	if !a.attended {
		login = a.link.ctx
	}
	if !r.standIn.alive() || r.conn.Err() != nil {
		r.closeQueue()
		if r.standIn, err = r.attach(login, a, "slurm-stand-in"); err != nil {
			return nil, err
		}
	}
	request := slurm.Request{
		StateDir: r.target.StateDir, Build: r.agent.Build(), Options: options, Idle: r.idle, Controller: r.ssh.controller,
	}
	if r.resident {
		request.StateDir, request.Resolved = r.registeredDir, r.target.StateDir
	}
	if r.queue == nil || r.queue.Ended() {
		r.closeQueue()
		if r.queue, err = slurm.Open(login, r.conn, request); err != nil {
			return nil, err
		}
	}
	wait := &allocationWait{slurmRoute: r, attempt: a, request: request}
	conn, err := wait.await(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errUnwanted) {
		wait.withdraw()
	}
	if !errors.Is(err, errNoAllocation) {
		r.closeQueue()
	}
	return conn, err
}
