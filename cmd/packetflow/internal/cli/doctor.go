package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) doctor() *cobra.Command {
	var computer string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the setup here or on a computer, and say what to do",
		Example: `  packetflow doctor
  packetflow doctor --computer gpu-box`,
		Args: c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found, err := c.Client.Doctor(cmd.Context(), computer)
			if err == nil {
				err = report(c, found, func(s present.Style) string { return diagnosis(s, found) })
			}
			switch {
			case err != nil || found.OK:
				return err
			case found.Unreachable:
				return exitUnreachable
			}
			return exitFailed
		},
	}
	c.computerFlag(cmd, &computer)
	return cmd
}

func diagnosis(s present.Style, found api.Diagnosis) string {
	var rows present.Table
	counts := map[jobs.Level]int{}
	for _, check := range found.Checks {
		counts[check.Level]++
		name := present.Glyph(s, check.Level) + " " + s.Bold(present.Line(check.Name))
		for line := range strings.SplitSeq(strings.TrimSpace(s.Advice(present.Clean(check.Detail))), "\n") {
			rows.Add(name, line)
			name = ""
		}
		for line := range strings.Lines(s.Advice(present.Clean(check.Advice))) {
			rows.Add("", s.Accent(strings.TrimSuffix(line, "\n")))
		}
	}
	verdict := present.Line(found.Computer) + " is ready"
	if !found.OK {
		verdict = present.Line(found.Computer) + " has " + s.Bad(present.Count(counts[jobs.LevelFail], "problem"))
	}
	if n := counts[jobs.LevelWarn]; n > 0 {
		verdict += ", with " + s.Warn(present.Count(n, "warning"))
	}
	return rows.Wrapped(s.Width) + "\n" + verdict + ".\n"
}
