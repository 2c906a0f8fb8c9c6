package view

import (
	"context"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
)

// listener is the job that a message would go to: the one under the cursor, or
// with none there the only one of the run that could read it.
func listener(run api.Run, job api.Job) (_ api.Job, found bool) {
	if job.ID != "" {
		return job, present.Listens(job)
	}
	first := slices.IndexFunc(run.Jobs, present.Listens)
	if first < 0 || slices.ContainsFunc(run.Jobs[first+1:], present.Listens) {
		return job, false
	}
	return run.Jobs[first], true
}

// tell asks for a message, and sends it to a running job.
func (v *view) tell(run api.Run, chosen api.Job) {
	job, found := listener(run, chosen)
	if !found {
		v.warn("A message goes to one running job that has a model: put the cursor on such a job.")
		return
	}
	name := present.JobName(job)
	v.ui.Put(ui.Question{Title: "Say to " + name}, func(text *string) {
		if text == nil || strings.TrimSpace(*text) == "" {
			return
		}
		v.do("sending the message to "+name, func(ctx context.Context, controller *client.Client) (ui.Render, error) {
			told, err := controller.Tell(ctx, api.Remark{Job: job.ID, Text: *text})
			return done(name + " " + present.Told(told)), err
		})
	})
}
