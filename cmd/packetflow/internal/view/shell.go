package view

import (
	"context"
	"fmt"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/inside"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/ui"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/client"
	"github.com/packetflow/packetflow/jobs"
)

// shell gives the terminal to a shell in a job's folder, until that exits.
func (v *view) shell(job api.Job) {
	if job.ID == "" {
		v.warn("A shell opens in one job's folder: open the run, and put the cursor on a job.")
		return
	}
	name := present.JobName(job)
	v.do("opening a shell in "+name, func(ctx context.Context, controller *client.Client) (_ ui.Render, err error) {
		var exit jobs.ShellExit
		v.ui.Lend(func() { exit, err = inside.OnTerminal(ctx, *controller, api.Shell{Job: job.ID}) })
		if exit.Code != 0 {
			return done("left the shell in "+name, fmt.Sprintf("it exited with status %d", exit.Code)), err
		}
		return done("left the shell in " + name), err
	})
}
