package codingagent

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const checkTime = time.Minute

// Check reports whether a coding agent is installed and logged in. It asks the
// agent itself, through run, and reads none of its files.
func Check(ctx context.Context, m jobs.ModelCheck, getenv func(string) string, run func(context.Context, task.Command) (task.Exit, error)) error {
	p, err := find(m.Driver, m.Model, getenv)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, checkTime,
		jobs.Errorf(jobs.CodeTimeout, "%s did not say within %v whether it is logged in; try running it on the computer", p.name, checkTime))
	defer cancel()
	return p.loggedIn(ctx, p, run)
}
