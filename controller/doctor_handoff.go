package controller

import (
	"context"
	"errors"
	"fmt"

	"github.com/packetflow/packetflow/controller/internal/handoff"
	"github.com/packetflow/packetflow/controller/internal/site"
	"github.com/packetflow/packetflow/jobs"
)

// checkHandOff asks only the host that the link logs in to, which is where a deputy
// lives. So it takes no Slurm allocation, and it installs no deputy.
func (doc doctor) checkHandOff(ctx context.Context, s *site.Site) []jobs.Check {
	// What would refuse a hand-off stops every run, if that is the computer's default.
	trouble := jobs.LevelWarn
	if s.Settings.Computers[s.Computer.Name].HandOff {
		trouble = jobs.LevelFail
	}
	return []jobs.Check{checkOutlivesLogout(ctx, s, trouble), doc.checkDeputy(ctx, s, trouble)}
}

func checkOutlivesLogout(ctx context.Context, s *site.Site, trouble jobs.Level) jobs.Check {
	where := "there"
	if s.Computer.Slurm != "" {
		where = "on the login host"
	}
	var report jobs.Report
	err := s.Reach(ctx, site.InspectLimit, func(ctx context.Context) (err error) {
		report, err = s.Link.LoginHost().Inspect(ctx, jobs.Query{Logout: true})
		return err
	})
	if err == nil && len(report.Health) == 0 {
		err = errors.New("the agent did not say")
	}
	check := jobs.Check{Name: "hand-off", Level: trouble}
	switch {
	case err != nil:
		check.Detail = fmt.Sprintf("it is not known whether a deputy %s outlives your logout: %v", where, err)
	case report.Health[0].Level != jobs.LevelOK:
		check.Detail = fmt.Sprintf("refused: a deputy %s would not outlive your logout, since %s", where, report.Health[0].Detail)
		check.Advice = report.Health[0].Advice
	default:
		check.Level, check.Detail = jobs.LevelOK, fmt.Sprintf("a deputy %s outlives your logout", where)
	}
	return check
}

// checkDeputy starts a deputy that is installed, which leaves again when it is idle.
func (doc doctor) checkDeputy(ctx context.Context, s *site.Site, trouble jobs.Level) jobs.Check {
	var listing handoff.Listing
	err := s.Reach(ctx, site.InspectLimit, func(ctx context.Context) (err error) {
		listing, err = doc.deputies.To(s.Computer).List(ctx)
		return err
	})
	check := jobs.Check{Name: "deputy", Level: jobs.LevelOK}
	switch {
	case jobs.CodeOf(err) == jobs.CodeNotFound:
		check.Detail = "none yet: the first hand-off installs it"
	case err != nil:
		check.Level, check.Detail = trouble, "it cannot be started or asked, so no handed-off run goes on: "+err.Error()
		check.Advice = "its log is under deputy/ in the agent's folder; the next hand-off installs a program that is gone"
	default:
		check.Detail = fmt.Sprintf("build %s answers on %s; runs that it drives now: %d",
			listing.Build, listing.Hostname, listing.ActiveRuns)
	}
	return check
}
