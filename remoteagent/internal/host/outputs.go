package host

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/outputs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// prepareOutputs gives the job its $PACKETFLOW_OUT and its $PACKETFLOW_IN. A conversation's turn has neither.
func (j *job) prepareOutputs(ctx context.Context) error {
	for _, name := range []string{jobs.OutVar, jobs.InVar, jobs.LastOutVar} {
		delete(j.vars, name) // they are another job's, if that has started this run
	}
	if j.spec.Run == "" || j.spec.Workspace.Mode == jobs.ModeCheckout {
		return nil
	}
	out, err := outputs.In(j.host.stateDir).Of(j.spec.Run, j.spec.ID)
	if err != nil {
		return err
	}
	in, err := j.inputs(ctx)
	if err != nil {
		return err
	}
	j.outputs = task.Outputs{Out: out.Dir, In: in.Dir}
	j.vars[jobs.OutVar], j.vars[jobs.InVar] = out.Dir, in.Dir
	// Like the temp folder, it is made only once a command or a tool may need it.
	makeTemp := j.makeTemp
	j.makeTemp = sync.OnceValue(func() error { return cmp.Or(makeTemp(), out.Make()) })
	return nil
}

func (j *job) inputs(ctx context.Context) (outputs.Folder, error) {
	store, in := outputs.In(j.host.stateDir), j.spec.Inputs
	if in == nil {
		return store.Shared(ctx, nil)
	}
	unlock := j.host.ids.Lock("inputs " + in.Run + " " + in.Key)
	shared, err := store.Shared(ctx, in)
	unlock()
	if err != nil || len(in.Judged) == 0 {
		return shared, err
	}
	return store.Private(ctx, j.spec.Run, j.spec.ID, shared, in.Judged)
}

// findLastOutputs names the outputs of the latest earlier attempt that has left any.
// If the job goes on from that one, it starts with a copy of them.
func (j *job) findLastOutputs(ctx context.Context, place task.Place) error {
	for _, earlier := range j.spec.Earlier {
		if len(j.spec.Outputs) > 0 {
			if err := j.host.RescueOutputs(ctx, earlier.Run, earlier.Job); err != nil {
				return err
			}
		}
		last, err := outputs.In(j.host.stateDir).Of(earlier.Run, earlier.Job)
		if err != nil || j.outputs.Out == "" {
			return err
		}
		if left, _ := last.Settle(func(string) {}); left == nil { // a lost job's folder may be empty
			continue
		}
		j.outputs.Last, j.vars[jobs.LastOutVar] = last.Dir, last.Dir
		if j.spec.Continues == nil || j.spec.Continues.Job != earlier.Job {
			return nil
		}
		work := outputs.Work{Top: place.Roots[0], Dir: place.Dir}
		if err := (outputs.Folder{Dir: j.outputs.Out}).Inherit(ctx, last, work, j.spec.Outputs); err != nil {
			return fmt.Errorf("copy the outputs of job %s, which this one goes on from: %w", earlier.Job, err)
		}
		return nil
	}
	return nil
}

// settleOutputs adds to a job's result what it has left.
func (j *job) settleOutputs(result *jobs.Result) {
	if in := j.spec.Inputs; in != nil && len(in.Judged) > 0 {
		outputs.In(j.host.stateDir).DropPrivate(j.spec.Run, j.spec.ID)
	}
	if j.outputs.Out == "" {
		return
	}
	var err error
	result.Outputs, err = outputs.Folder{Dir: j.outputs.Out}.Settle(j.notice)
	if err != nil && result.Status == jobs.Completed {
		result.Status, result.Error = jobs.Failed, jobs.AsError(err)
	} else if err != nil {
		j.notice(err.Error())
	}
}

// lostOutputs returns what a job has left whose daemon has died.
func (h *Host) lostOutputs(run, id string) *jobs.Outputs {
	store := outputs.In(h.stateDir)
	folder, err := store.Of(run, id)
	if err != nil {
		return nil // an earlier build claimed it, and named no run
	}
	store.DropPrivate(run, id)
	unmoved := h.RescueOutputs(h.life, run, id)
	left, err := folder.Settle(func(string) {})
	if err := cmp.Or(unmoved, err); err != nil {
		log.Printf("job %s: %v", id, err)
	}
	return left
}
