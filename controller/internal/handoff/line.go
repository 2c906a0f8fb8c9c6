package handoff

import (
	"context"
	"errors"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/config"
	"github.com/packetflow/packetflow/controller/internal/manifest"
	"github.com/packetflow/packetflow/controller/internal/rpc"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/placement"
)

// Lines gives a laptop its Line to each computer's deputy.
type Lines struct {
	Pool *placement.Pool
	// Caller describes this installation. Check puts the build of each computer's own deputy in its Stamp.ID.
	Caller Caller
}

// To returns the line to the deputy of a computer other than this machine.
func (all *Lines) To(computer placement.Computer) Line {
	return Line{Link: all.Pool.Link(computer), name: computer.Name, caller: all.Caller}
}

// Line is the way to one deputy. Its calls wait for the link until their context
// ends, and fail with jobs.CodeNotFound if the computer has no deputy.
type Line struct {
	*placement.Link
	name   string
	caller Caller
}

// State is the link's, but counts as up while only Slurm's queue is awaited, since the deputy needs no allocation.
func (l Line) State() (placement.State, <-chan struct{}) { return l.Deputy().State() }

// maxTries ends a call that the deputy or the link never stays up for.
const maxTries = 10

// attempt makes a call once. build is the deputy to start if none has run there yet.
func attempt[P, I, R any](ctx context.Context, l Line, build string, m rpc.Method[P, I, R], params P, item func(I) error) (R, error) {
	var reply R
	defer l.Hold()()
	conn, err := l.Deputy().Dial(ctx, build)
	if err != nil {
		return reply, err
	}
	reply, err = m.Call(ctx, conn, rpc.Caller{}, params, rpc.Handlers[I]{Item: item})
	return reply, agentsReason(err)
}

// agentsReason unwraps the agent's own error from that of a call. When the agent cannot
// reach the deputy, its reason arrives as the cause of a broken connection, which Cut would misread.
func agentsReason(err error) error {
	if reason, ok := errors.AsType[*jobs.Error](err); ok {
		return reason
	}
	return err
}

// Cut reports whether a call ended only because the link or the deputy went away.
func Cut(err error) bool { return errors.Is(err, rpc.ErrGone) || errors.Is(err, rpc.ErrReplaced) }

// persist makes a call again while it is cut.
func persist[R any](ctx context.Context, l Line, try func() (R, error)) (reply R, err error) {
	for tries := range maxTries {
		select {
		case <-time.After(time.Duration(tries*tries) * 10 * time.Millisecond):
		case <-ctx.Done():
			return reply, context.Cause(ctx)
		}
		reply, err = try()
		if !Cut(err) {
			return reply, err
		}
	}
	return reply, jobs.Errorf(jobs.CodeUnreachable,
		"the deputy on %s keeps going away: its log is there under deputy/, in the agent's state folder", l.name)
}

func call[P, R any](ctx context.Context, l Line, build string, m rpc.Method[P, rpc.None, R], params P) (R, error) {
	return persist(ctx, l, func() (R, error) { return attempt(ctx, l, build, m, params, nil) })
}

// Check asks the deputy whether it could drive a run. It first installs the deputy, if the computer has none or an
// older one.
func (l Line) Check(ctx context.Context, login placement.Login, m manifest.Manifest, keys config.Env) (Checked, error) {
	build, err := l.Deputy().Build(ctx, login)
	if err != nil {
		return Checked{}, err
	}
	// The deputy checks the run's services and MCP servers, and needs none of its files for that.
	m.Definition.Data, m.Inputs, m.Args = nil, nil, nil
	m.Found = manifest.Found{Tools: m.Found.Tools}
	m.Settings = m.Settings.ForDeputy()
	check := Check{Caller: l.caller, Machine: Machine(), Manifest: m, Keys: keys}
	check.Stamp.ID = build
	checked, err := call(ctx, l, build, CheckMethod, check)
	if jobs.CodeOf(err) == jobs.CodeNotFound || checked.Outdated {
		if err := l.install(ctx, login, check.Caller, checked.Outdated); err != nil {
			return Checked{}, err
		}
		checked, err = call(ctx, l, build, CheckMethod, check)
	}
	if err == nil && (checked.Outdated || checked.Version < Version) {
		err = jobs.Errorf(jobs.CodeInvalid,
			"the deputy on %s is too old for this run, and cannot be replaced yet: try again once its runs have ended", l.name)
	}
	return checked, err
}

func (l Line) install(ctx context.Context, login placement.Login, caller Caller, replaces bool) error {
	err := l.Deputy().Install(ctx, login)
	if err == nil && replaces {
		_, err = call(ctx, l, "", ReplaceMethod, caller)
	}
	return err
}

// Follow streams a run's updates. Unlike the other calls it is not repeated after a cut, since the laptop may have
// more to send by then.
func (l Line) Follow(ctx context.Context, follow Follow, update func(Update) error) error {
	follow.Laptop = l.caller.Laptop
	_, err := attempt(ctx, l, "", FollowMethod, follow, update)
	return err
}

// List describes the deputy and its runs.
func (l Line) List(ctx context.Context) (Listing, error) {
	return call(ctx, l, "", ListMethod, rpc.None{})
}

// Task is what a job was asked.
func (l Line) Task(ctx context.Context, job string) (store.Task, error) {
	return call(ctx, l, "", TaskMethod, job)
}

// Transcript sends a job's events, each once, and returns the job as it is then.
func (l Line) Transcript(ctx context.Context, req api.Logs, send func([]jobs.Event) error) (api.Job, error) {
	each := func(events []jobs.Event) error {
		for _, e := range events {
			req.After = max(req.After, e.Seq)
		}
		return send(events)
	}
	return persist(ctx, l, func() (api.Job, error) { return attempt(ctx, l, "", TranscriptMethod, req, each) })
}

// Answer settles a question, and reports whether it was open.
func (l Line) Answer(ctx context.Context, answer api.Answer) (bool, error) {
	return call(ctx, l, "", AnswerMethod, answer)
}

// StopJob returns once the job has ended.
func (l Line) StopJob(ctx context.Context, job JobRef) error {
	_, err := call(ctx, l, "", StopJobMethod, job)
	return err
}

// Prune has the deputy prune its computer.
func (l Line) Prune(ctx context.Context, prune Prune) ([]jobs.Leftover, error) {
	return call(ctx, l, "", PruneMethod, prune)
}
