package codingagent

import (
	"context"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// checkTime bounds the wait for an agent to say whether it is logged in.
const checkTime = time.Minute

// Check reports whether a coding agent is installed and logged in. It asks the
// agent itself, through run, and reads none of its files.
func Check(ctx context.Context, m jobs.ModelCheck, getenv func(string) string, run runner) error {
	p, err := find(m.Driver, m.Model, getenv)
	if err != nil {
		return err
	}
	late := jobs.Errorf(jobs.CodeTimeout,
		"%s did not say within %v whether it is logged in; try running it on the computer", p.name, checkTime)
	ctx, cancel := context.WithTimeoutCause(ctx, checkTime, late)
	defer cancel()
	return p.loggedIn(ctx, p, run)
}
