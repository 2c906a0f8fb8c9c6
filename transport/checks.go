package transport

import (
	"context"

	"github.com/packetflow/packetflow/jobs"
)

// Checks connects, and reports on the way to the computer. The computer's own
// health is for Host().Inspect to report.
func (l *Link) Checks(ctx context.Context, login Login) []jobs.Check {
	if err := l.Connect(ctx, login); err != nil {
		return []jobs.Check{{Name: "agent", Level: jobs.LevelFail, Detail: err.Error()}}
	}
	hello, err := l.Host().Hello(ctx)
	if err != nil {
		return []jobs.Check{{Name: "agent", Level: jobs.LevelFail, Detail: err.Error()}}
	}
	return []jobs.Check{{Name: "agent", Level: jobs.LevelOK, Detail: "build " + hello.Build + " for " + hello.Platform}}
}
