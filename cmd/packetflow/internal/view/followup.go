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

func canContinue(run api.Run) bool {
	return run.Status != api.Running && slices.ContainsFunc(run.Jobs, present.CanContinue)
}

// followUp asks what to do next, and starts a run that goes on from the job under
// the cursor. If that cannot be continued, the controller chooses one.
func (v *view) followUp(run api.Run, job api.Job) {
	if !canContinue(run) {
		v.warn("Only an ended run in which a model worked can be continued.")
		return
	}
	next, name := api.Continue{RunRef: api.RunRef{Run: run.ID}}, named(run)
	if present.CanContinue(job) {
		next.Job, name = job.ID, present.JobName(job)
	}
	question := ui.Question{
		Title: "Continue " + name,
		Body:  "What is it to do next? A new run goes on from its files and its conversation.",
	}
	v.ui.Put(question, func(text *string) {
		if text == nil || strings.TrimSpace(*text) == "" {
			return
		}
		next.Text = *text
		doing := "continuing " + name
		v.do(doing, v.offeringKey(run, doing, func(ctx context.Context, controller *client.Client, sendKey *bool) (api.Run, error) {
			next.SendKey = sendKey
			started, err := controller.Continue(ctx, next)
			if err == nil {
				v.ui.Post(ctx, func() { v.open(started) })
			}
			return started, err
		}))
	})
}
