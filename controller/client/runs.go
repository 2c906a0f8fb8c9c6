package client

import (
	"context"
	"slices"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/rpc"
)

// Start checks and starts a run, which goes on without the client.
func (c *Client) Start(ctx context.Context, start api.Start) (api.Run, error) {
	if start.ID == "" {
		start.ID = api.NewRunID()
	}
	return repeatable(ctx, c, rpc.Start, start)
}

// Resume starts a failed or paused run again, under the same id.
func (c *Client) Resume(ctx context.Context, resume api.Resume) (api.Run, error) {
	return once(ctx, c, rpc.Resume, resume, nil)
}

// HandOff has a running run's computer drive it. If the link drops before the
// computer confirms that, the run comes back with HandingOff set.
func (c *Client) HandOff(ctx context.Context, handOff api.HandOff) (api.Run, error) {
	return repeatable(ctx, c, rpc.HandOff, handOff)
}

// Runs lists runs, newest first.
func (c *Client) Runs(ctx context.Context, list api.ListRuns) ([]api.RunSummary, error) {
	return repeatable(ctx, c, rpc.Runs, list)
}

// Show returns a run as it is now.
func (c *Client) Show(ctx context.Context, ref api.RunRef) (api.Run, error) {
	return repeatable(ctx, c, rpc.Show, ref)
}

// Watch follows a run to its end, through restarts of the controller, and
// returns it. It gives update, if set, the whole run at once and after each
// change. A slow update misses states in between, and holds nothing up.
func (c *Client) Watch(ctx context.Context, ref api.RunRef, update func(api.Run)) (api.Run, error) {
	var run api.Run
	_, err := redial(ctx, rpc.ErrGone, func() (rpc.None, error) {
		all, log, index := []api.Job{}, []api.LogLine(nil), map[string]int{}
		return once(ctx, c, rpc.Watch, ref, func(next rpc.Update) error {
			if next.Whole {
				all, log, index = []api.Job{}, nil, map[string]int{}
			} else {
				next.Inputs, next.Args = run.Inputs, run.Args
			}
			all = slices.Clone(all)
			for _, job := range next.Jobs {
				if i, ok := index[job.ID]; ok {
					all[i] = job
				} else {
					index[job.ID] = len(all)
					all = append(all, job)
				}
			}
			log = append(log, next.Log...)
			log = log[max(len(log)-api.MaxLogLines, 0):]
			run, ref.Run = next.Run, next.ID
			run.Jobs, run.Log = all, log
			if update != nil {
				update(run)
			}
			return nil
		})
	})
	return run, err
}

// Stop cancels runs, and returns them once every job has ended. A run whose
// computer cannot be reached comes back after a short wait, still running,
// with its stop pending.
func (c *Client) Stop(ctx context.Context, stop api.Stop) ([]api.Run, error) {
	return repeatable(ctx, c, rpc.Stop, stop)
}

// Login logs in again, through Prompt, for a run that waits on api.OnLogin.
func (c *Client) Login(ctx context.Context, ref api.RunRef) error {
	_, err := repeatable(ctx, c, rpc.Login, ref)
	return err
}

// Continue starts a run that follows up on a job of an earlier one.
func (c *Client) Continue(ctx context.Context, req api.Continue) (api.Run, error) {
	if req.ID == "" {
		req.ID = api.NewRunID()
	}
	return repeatable(ctx, c, rpc.Continue, req)
}

// Create starts a run in which an agent writes a script and saves it.
func (c *Client) Create(ctx context.Context, create api.Create) (api.Run, error) {
	return once(ctx, c, rpc.Create, create, nil)
}
