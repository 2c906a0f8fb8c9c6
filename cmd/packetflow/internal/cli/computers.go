package cli

import (
	"cmp"
	"net"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) computers() *cobra.Command {
	return c.group(&cobra.Command{
		Use:     "computers",
		Aliases: []string{"computer"},
		Short:   "Register the computers that runs can use",
	}, c.computersAdd(), c.computersList(), c.computersStatus(), c.computersRemove())
}

func endpoint(computer api.Computer) string {
	address := computer.Host
	if computer.Port != 0 && computer.Port != 22 {
		address = net.JoinHostPort(address, strconv.Itoa(computer.Port))
	}
	if computer.User != "" {
		address = computer.User + "@" + address
	}
	return present.Line(address)
}

func rootOf(s present.Style, computer api.Computer) string {
	return cmp.Or(present.Line(computer.Root), s.Faint("none: every run syncs"))
}

func computerFields(s present.Style, computer api.Computer) present.Table {
	var fields present.Table
	fields.Field(s, "host", endpoint(computer))
	fields.Field(s, "host key", present.Line(computer.Fingerprint))
	fields.Field(s, "root", rootOf(s, computer))
	fields.Field(s, "platform", present.Line(computer.Platform))
	fields.Field(s, "slurm", present.Line(computer.Slurm))
	fields.Field(s, "state", present.Line(computer.StateDir))
	return fields
}
