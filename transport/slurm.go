package transport

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/transport/internal/remote"
	"github.com/packetflow/packetflow/transport/internal/slurm"
)

const (
	// slurmLinger is short because the agent keeps its allocation for as long
	// as it has a client, and then for slurmIdle.
	slurmLinger = time.Minute
	slurmIdle   = 5 * time.Minute

	// slurmPatience is how long Checks waits for an allocation to start.
	slurmPatience = 10 * time.Second

	firstPoll = 200 * time.Millisecond
	maxPoll   = 15 * time.Second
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
}

func newSlurmLink(r *slurmRoute, linger time.Duration) *Link {
	l := newLink(r.target.Name, r, linger)
	l.host = newSlurmHost(l)
	return l
}

func (r *slurmRoute) hangUp() {
	r.sshRoute.hangUp()
	r.standIn = nil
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
		if r.standIn, err = r.attach(login, a, "slurm-stand-in"); err != nil {
			return nil, err
		}
	}
	request := slurm.Request{StateDir: r.target.StateDir, Build: r.agent.Build(), Options: options, Idle: r.idle}
	queue, err := slurm.Open(login, r.conn, request)
	if err != nil {
		return nil, err
	}
	defer queue.Close()
	conn, err := r.await(ctx, a, queue, request)
	if err != nil && errors.Is(context.Cause(ctx), errUnwanted) {
		queue.Cancel(a.link.ctx)
	}
	return conn, err
}

// await follows the allocation until its agent answers. Slurm's commands are
// not cut short with the attempt, so that Cancel comes after any Submit.
func (r *slurmRoute) await(ctx context.Context, a *attempt, queue *slurm.Queue, request slurm.Request) (*connection, error) {
	queued := false
	for pause := firstPoll; ; pause = min(pause*5/4, maxPoll) {
		found, err := queue.Find(a.link.ctx)
		if err != nil {
			return nil, err
		}
		a.standBy(r.standIn, found.Vacant())
		switch {
		case found.Running():
			session, err := r.conn.Greet(ctx, request.Enter(found))
			if err == nil {
				return &connection{session: session, read: r.standIn.read, checks: r.standIn.checks}, nil
			}
			// It may just have ended, as it has when that is why the link was cut.
			if now, _ := queue.Find(a.link.ctx); !errors.Is(err, remote.ErrEnded) || now.Running() {
				return nil, fmt.Errorf("cannot enter Slurm job %s: %w", found.ID, err)
			}
			continue
		case found.ID != "":
			queued = true
			a.queued(found.String())
		case queued:
			return nil, refused{endedEarly(queue.Log(a.link.ctx))}
		case !a.needsAgent():
			return nil, errNoAllocation
		default:
			if err := queue.Submit(a.link.ctx); err != nil {
				if jobs.CodeOf(err) == jobs.CodeInvalid {
					err = refused{err}
				}
				return nil, err
			}
			queued = true
			continue
		}
		select {
		case <-time.After(pause):
		case <-r.standIn.session.Done():
			return nil, errors.New("the connection to the login host was lost")
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func endedEarly(log string) error {
	if log != "" {
		return fmt.Errorf("the Slurm allocation ended before its agent answered: %s", log)
	}
	return errors.New("the Slurm allocation ended before its agent answered: it was cancelled, or the nodes do not share the agent's state folder")
}
