package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) computersStatus() *cobra.Command {
	return &cobra.Command{
		Use:               "status NAME",
		SuggestFor:        []string{"show", "ping"},
		Short:             "Connect to a computer and report on it",
		Example:           "  packetflow computers status gpu-box",
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeComputers),
		RunE: func(cmd *cobra.Command, args []string) error {
			status, err := c.Client.ComputerStatus(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			defer c.noteRemembered(status.Computer)
			return report(c, status, func(s present.Style) string { return computerStatus(s, status) })
		},
	}
}

func computerStatus(s present.Style, status api.ComputerStatus) string {
	fields := computerFields(s, status.Computer)
	fields.Field(s, "link", s.Join(linkState(s, status.Link), present.Line(status.LinkDetail)))
	level := jobs.LevelWarn
	if agent := status.Agent; agent != nil {
		level = jobs.LevelOK
		fields.Field(s, "round trip", fmt.Sprintf("%.1f ms", status.RoundTripMS))
		fields.Field(s, "agent", fmt.Sprintf("build %s, pid %d on %s",
			present.Commit(agent.Build), agent.PID, present.Line(agent.Hostname)))
	}
	if deputy := status.Deputy; deputy != nil {
		fields.Field(s, "deputy", fmt.Sprintf("build %s, pid %d on %s, driving %s",
			present.Commit(deputy.Build), deputy.PID, present.Line(deputy.Hostname), present.Count(deputy.ActiveRuns, "run")))
	}
	if repo := status.Repo; repo != nil {
		state := "clean"
		if repo.Dirty {
			state = s.Warn("uncommitted changes")
		}
		fields.Field(s, "git", s.Join(present.Line(repo.Branch), present.Commit(repo.Head), state))
	}
	if gpus := status.GPUs; gpus != nil {
		fields.Field(s, "gpus", s.Join(present.GPUCount(*gpus), s.Faint(present.Line(gpus.Source))))
	}
	fields.Field(s, "runs", fmt.Sprintf("%d running", status.ActiveRuns))
	return present.Glyph(s, level) + " " + s.Bold(present.Line(status.Name)) + "\n" + present.Indent(fields.Text(0), "  ") +
		s.GPUs(status.GPUs, time.Now())
}
