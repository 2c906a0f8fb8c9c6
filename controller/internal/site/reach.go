package site

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/awake"
	"github.com/packetflow/packetflow/placement"
)

// Up reports whether the computer's agent can be asked at once.
func (s *Site) Up() bool {
	state, _ := s.Link.State()
	return state.Phase == placement.PhaseUp
}

func (s *Site) host() jobs.Host {
	if s.OnLoginHost {
		return s.Link.LoginHost()
	}
	return s.Link.Host()
}

// Reach connects, and does work while the computer can be reached. A run waits
// for its link for as long as it takes; a user's command is told that it is
// down. A limit of zero is none.
func (s *Site) Reach(ctx context.Context, limit time.Duration, work func(context.Context) error) error {
	defer s.Link.Hold()()
	if err := s.Link.Connect(ctx, s.User.Login()); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if limit > 0 {
		late := jobs.Errorf(jobs.CodeUnreachable,
			"%s did not answer within %s: check it with `packetflow doctor --computer %[1]s`", s.Computer.Name, limit)
		limited, stop := awake.Limit{Time: limit, Cause: late}.Start(ctx)
		defer stop()
		ctx = limited
	}
	go func() { cancel(s.stayConnected(ctx)) }()
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// stayConnected logs in again whenever the link drops, and returns when that fails.
func (s *Site) stayConnected(ctx context.Context) error {
	for {
		state, changed := s.Link.State()
		if state.Phase == placement.PhaseReconnecting || state.Phase == placement.PhaseNeedsLogin {
			if err := s.Link.Connect(ctx, s.User.Login()); err != nil {
				return err
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// InspectLimit allows for a slow login shell, and a large repository on NFS.
const InspectLimit = 2 * time.Minute

// Inspect asks the computer, in the environment that jobs would have.
func (s *Site) Inspect(ctx context.Context, query jobs.Query) (report jobs.Report, err error) {
	query.Env = s.Settings.JobEnv(s.Computer.Name, s.Computer.IsLocal(), s.User.Env, s.Secrets...)
	err = s.Reach(ctx, InspectLimit, func(ctx context.Context) (err error) {
		report, err = s.host().Inspect(ctx, query)
		return err
	})
	if err == nil && len(report.Models) != len(query.Models) {
		err = jobs.Errorf(jobs.CodeUnreachable, "protocol error: %s did not report on every model", s.Computer.Name)
	}
	return report, err
}

// Between does work that moves files between this machine and the computer.
func (s *Site) Between(ctx context.Context, work func(ctx context.Context, here, there jobs.Host) error) error {
	here := s.here().Link
	return s.Reach(ctx, 0, func(ctx context.Context) error {
		if err := here.Connect(ctx, s.User.Login()); err != nil {
			return err
		}
		return work(ctx, here.Host(), s.host())
	})
}
