package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/transport/daemon"
)

func (c *invocation) controllerStop() *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "Stop the controller; unfinished runs go on when it next starts",
		Example: "  packetflow controller stop",
		Args:    c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			was, err := c.runningController().Shutdown(cmd.Context())
			if errors.Is(err, daemon.ErrNotRunning) {
				return report(c, was, func(present.Style) string { return noController })
			}
			if err == nil {
				err = awaitExit(cmd.Context(), was.PID)
			}
			if err != nil {
				return err
			}
			was.Running = false
			return report(c, was, func(present.Style) string {
				if was.ActiveRuns > 0 {
					return "Stopped the controller. " + present.Count(was.ActiveRuns, "run") + " will go on when it next starts.\n"
				}
				return "Stopped the controller.\n"
			})
		},
	}
}

func awaitExit(ctx context.Context, pid int) error {
	const patience = time.Minute
	ctx, cancel := context.WithTimeoutCause(ctx, patience,
		fmt.Errorf("the controller has not exited after %v: `kill -9 %d` loses no run", patience, pid))
	defer cancel()
	for syscall.Kill(pid, 0) == nil && !isZombie(pid) {
		select {
		case <-time.After(2 * time.Millisecond):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

// isZombie finds a process that has exited where nothing reaps orphans, as in
// many a container.
func isZombie(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return bytes.Contains(status, []byte("\nState:\tZ"))
}
