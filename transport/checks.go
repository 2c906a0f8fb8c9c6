package transport

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// Checks reports on the way to the computer, and connects to do so. A failure
// is its last check. The computer's own health is for Host().Inspect to report.
func (l *Link) Checks(ctx context.Context, login Login) []jobs.Check {
	checks := l.route.checks(ctx, login)
	if slices.ContainsFunc(checks, func(c jobs.Check) bool { return c.Level == jobs.LevelFail }) {
		return checks
	}
	defer l.Hold()()
	if err := l.Connect(ctx, login); err != nil {
		return append(checks, jobs.Check{Name: "agent", Level: jobs.LevelFail, Detail: err.Error()})
	}
	if state, _ := l.State(); state.Phase == PhaseQueued {
		checks = append(checks, jobs.Check{Name: "slurm", Level: jobs.LevelOK, Detail: "the options are accepted: " + state.Detail})
	}
	return append(checks, l.checkAgent(ctx))
}

func (l *Link) checkAgent(ctx context.Context) jobs.Check {
	var hello jobs.Hello
	var took time.Duration
	conn, err := l.await(ctx, needFiles)
	if err == nil {
		hello, err = conn.session.Host().Hello(ctx)
	}
	if err == nil {
		took, err = conn.session.Ping()
	}
	if err != nil {
		return jobs.Check{Name: "agent", Level: jobs.LevelFail, Detail: "the agent does not answer: " + err.Error()}
	}
	return jobs.Check{Name: "agent", Level: jobs.LevelOK,
		Detail: fmt.Sprintf("build %s for %s on %s, round trip %v", hello.Build, hello.Platform, hello.Hostname, took.Round(100*time.Microsecond))}
}
