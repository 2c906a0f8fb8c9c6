package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// started follows a run that this command set going, or leaves it to go on.
func (c *invocation) started(ctx context.Context, run api.Run, detach bool) error {
	if !detach {
		return c.follow(ctx, run, cancelOnInterrupt)
	}
	s := c.Err.Style()
	c.progress.Print(s.RunHeader(run) + new(narrator).warnings(s, run) + "\n" + c.whileAway(s, run) + c.NextSteps(s, run))
	return cmp.Or(report(c, run, func(present.Style) string { return present.Line(run.ID) + "\n" }), unconfirmed(run))
}

// whileAway says what becomes of a run that nobody follows.
func (c *invocation) whileAway(s present.Style, run api.Run) string {
	if run.HandingOff || present.HandedOff(run.RunSummary) {
		return s.Custody(run, c.typed)
	}
	if run.Computer == "local" {
		return "The run goes on without this terminal, and waits while this computer sleeps.\n"
	}
	return fmt.Sprintf(`The run goes on without this terminal. While this computer sleeps or is offline:
  - started commands, and jobs whose model is called from %s, go on;
  - new steps, and jobs whose model is called from here, wait with their clocks stopped.
To let it finish without this computer: %s
`, present.Line(run.Computer), s.Accent(c.typed("workflows hand-off", run.ID)))
}

// notStarted handles the error of a call to set a run going. A Ctrl-C may have
// come after the run began and before the controller said so, and then cancels it.
func (c *invocation) notStarted(ctx context.Context, ref api.RunRef, err error) error {
	if errors.Is(context.Cause(ctx), errInterrupted) {
		if run, lost := c.runningController().Show(c.attached, ref); lost == nil && run.Status == api.Running {
			return c.follow(ctx, run, cancelOnInterrupt)
		}
	}
	return err
}
