package host

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"runtime/debug"
	"slices"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/mask"
	"github.com/packetflow/packetflow/remoteagent/internal/codingagent"
	"github.com/packetflow/packetflow/remoteagent/internal/journal"
	"github.com/packetflow/packetflow/remoteagent/internal/loop"
	"github.com/packetflow/packetflow/remoteagent/internal/shell"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
	"github.com/packetflow/packetflow/remoteagent/internal/workspace"
)

// driver is one way to do a job's work.
type driver struct {
	drive task.Driver
	// check says whether a job with this model could start. It is nil for a
	// coding agent, which has to be run to find out.
	check func(ctx context.Context, model jobs.Model, getenv func(string) string) error
}

var drivers = map[jobs.Driver]driver{
	jobs.DriverShell:  {shell.Drive, shell.Check},
	jobs.DriverModel:  {loop.Drive, loop.Check},
	jobs.DriverClaude: {drive: codingagent.Drive},
	jobs.DriverCodex:  {drive: codingagent.Drive},
	jobs.DriverACP:    {drive: codingagent.Drive},
}

func driverFor(name jobs.Driver) (driver, error) {
	d, ok := drivers[name]
	if !ok {
		return d, jobs.Errorf(jobs.CodeInvalid, "this agent has no driver %q", name)
	}
	return d, nil
}

// spawn claims an id and starts its job, or fails with fs.ErrExist.
func (h *Host) spawn(id string, spec jobs.Spec, told ...jobs.Event) error {
	spec.ID = id
	claim := h.self
	claim.Run, claim.Mark, claim.Temp = spec.Run, rand.Text(), newTempName()
	events, err := h.claim(id, claim, told)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(h.life)
	j := &job{host: h, spec: spec, journal: events, life: ctx, cancel: cancel, open: map[uint64]chan jobs.Answer{}}
	j.secrets.Masker = mask.New(spec.Env.Secrets)
	h.mu.Lock()
	h.live[id] = j
	h.running++
	h.mu.Unlock()

	h.work.Go(func() {
		result := j.withoutSecrets(j.run(ctx))
		cancel(nil)
		saved := events.Finish(result)
		h.mu.Lock()
		defer h.mu.Unlock()
		if saved {
			delete(h.live, id)
			h.ended[id] = true
		}
		h.running--
		if h.running == 0 {
			h.rested.Reset(restTime)
		}
	})
	return nil
}

// run takes a job from its claim to its result.
func (j *job) run(ctx context.Context) (result jobs.Result) {
	context.AfterFunc(ctx, j.inbox.Close)
	defer j.closeInbox()
	d, err := j.validate()
	if err != nil {
		return jobs.Failure(err)
	}
	defer removeTemp(j.journal.Claim.Temp)
	if err := j.prepareEnv(ctx); err != nil {
		return jobs.Failure(err)
	}
	defer j.settleOutputs(&result)
	if err := j.prepareOutputs(ctx); err != nil {
		return overridden(ctx, jobs.Failure(err))
	}
	releaseGPUs, err := j.takeGPUs(ctx)
	if err != nil {
		return overridden(ctx, jobs.Failure(err))
	}
	defer releaseGPUs()
	lease, err := j.host.Open(ctx, j.spec, j.notice)
	if err != nil {
		return overridden(ctx, jobs.Failure(err))
	}
	timed := j.limit(j.spec.Timeout)
	result = overridden(timed, j.work(timed, lease, d))
	releaseGPUs() // saving the work needs none
	j.inbox.Close()
	result.Obstacle = j.obstacle(ctx, lease.Place, result)
	result.Summary = jobs.Clip(result.Summary, jobs.MaxSummary)
	result.Away = time.Duration(j.away.Load())

	if result.Change, err = lease.Close(context.WithoutCancel(ctx)); err != nil {
		err = fmt.Errorf("save the job's work: %w", err)
		if result.Status == jobs.Completed {
			result.Status, result.Error = jobs.Failed, jobs.AsError(err)
		} else {
			j.notice(err.Error())
		}
	}
	return result
}

func (j *job) validate() (d driver, err error) {
	if j.spec.Run != "" {
		if err := journal.CheckID(j.spec.Run); err != nil {
			return d, err
		}
	}
	if j.spec.Workspace.Root, err = resolveRoot(j.spec.Workspace.Root); err != nil {
		return d, err
	}
	return driverFor(j.spec.Driver)
}

// overridden gives a result the status of whatever ended ctx.
func overridden(ctx context.Context, result jobs.Result) jobs.Result {
	if ctx.Err() != nil {
		failure := jobs.Failure(context.Cause(ctx))
		result.Status, result.Error = failure.Status, failure.Error
	}
	return result
}

// work runs the project's setup command and the driver, on the job's clock.
func (j *job) work(ctx context.Context, lease *workspace.Lease, d driver) (result jobs.Result) {
	// A fault in one driver must not take the other jobs with it.
	defer func() {
		if fault := recover(); fault != nil {
			log.Printf("job %s: %v\n%s", j.spec.ID, fault, debug.Stack())
			result = jobs.Failure(fmt.Errorf("the agent has a bug, and its log has the details: %v", fault))
		}
	}()
	defer j.clock.pause()
	defer j.commands.end()
	j.Emit(jobs.Event{Kind: jobs.EventStarted, Text: lease.Place.Dir, Seat: j.seat()})
	j.brief(slices.Concat(lease.News, j.fileNews(), j.gpuNews()))
	if lease.Setup != "" {
		j.enter(lease.SetupPlace)
		if err := shell.Setup(ctx, j, lease.Setup); err != nil {
			return jobs.Failure(err)
		}
		if err := lease.SetupDone(ctx); err != nil {
			return jobs.Failure(err)
		}
	}
	if err := j.findLastOutputs(ctx, lease.Place); err != nil {
		return jobs.Failure(err)
	}
	j.enter(lease.Place)
	j.entered.Store(true)
	return d.drive(ctx, j)
}
