package transport

import (
	"context"
	"errors"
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
		return append(checks, agentFailed(err.Error()))
	}
	if r, slurm := l.route.(*slurmRoute); slurm {
		allocation := l.checkAllocation(ctx, login, r.patience)
		checks = append(checks, allocation)
		if allocation.Level == jobs.LevelFail {
			return checks
		}
	}
	limited, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("the connection was lost"))
	defer cancel()
	conn, err := l.await(limited, needFiles)
	if err != nil {
		return append(checks, agentFailed(err.Error()))
	}
	if conn.checks != nil {
		checks = append(checks, conn.checks(ctx)...)
	}
	return append(checks, checkAgent(ctx, conn))
}

func (l *Link) checkAllocation(ctx context.Context, login Login, patience time.Duration) jobs.Check {
	check := jobs.Check{Name: "slurm", Level: jobs.LevelOK, Detail: "an allocation is running, and is released when idle"}
	waiting, cancel := context.WithCancel(ctx)
	defer cancel()
	err := l.Allocate(ctx, login)
	if err == nil {
		defer time.AfterFunc(patience, cancel).Stop()
		_, err = l.await(waiting, needAgent)
	}
	state, _ := l.State()
	switch {
	case err == nil:
	case waiting.Err() != nil:
		check.Level, check.Detail = jobs.LevelWarn, "no node was checked: "+state.Detail
		check.Advice = "run doctor again while a run has its allocation"
	default:
		check.Level, check.Detail = jobs.LevelFail, err.Error()
		check.Advice = "to change the options, remove the computer and add it again"
	}
	return check
}

func checkAgent(ctx context.Context, conn *connection) jobs.Check {
	var took time.Duration
	hello, err := conn.session.Host().Hello(ctx)
	if err == nil {
		took, err = conn.session.Ping()
	}
	if err != nil {
		return agentFailed("the agent does not answer: " + err.Error())
	}
	took = took.Round(100 * time.Microsecond)
	detail := fmt.Sprintf("build %s for %s on %s, round trip %v", hello.Build, hello.Platform, hello.Hostname, took)
	return jobs.Check{Name: "agent", Level: jobs.LevelOK, Detail: detail}
}

func agentFailed(why string) jobs.Check {
	return jobs.Check{Name: "agent", Level: jobs.LevelFail, Detail: why}
}
