package cli

import (
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
)

func (c *invocation) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print packetflow's version",
		Example: "  packetflow version --json",
		Args:    c.operands,
		RunE: func(*cobra.Command, []string) error {
			about := struct {
				Version  string `json:"version"`
				Platform string `json:"platform"`
			}{c.version(), runtime.GOOS + "/" + runtime.GOARCH}
			return report(c, about, func(present.Style) string { return "packetflow " + about.Version + " " + about.Platform + "\n" })
		},
	}
}

func (c *invocation) version() string {
	if c.Version != "" {
		return c.Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
