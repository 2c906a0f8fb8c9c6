package cli

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) computers() *cobra.Command {
	return c.group(&cobra.Command{
		Use:     "computers",
		Aliases: []string{"computer"},
		Short:   "Register the computers that runs can use",
		Example: `  packetflow computers add gpu-box me@10.0.0.7 --root '~/src/app'
  packetflow computers status gpu-box`,
	}, c.computersAdd(), c.computersList(), c.computersStatus(), c.computersEdit(), c.computersRemove())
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

// splitAddress parts [USER@]HOST. A user's name may have an @ of its own; a host's never does.
func splitAddress(address string) (user, host string) {
	at := strings.LastIndexByte(address, '@')
	return address[:max(at, 0)], address[at+1:]
}

// rootOf is where this project's runs work on a computer.
func rootOf(s present.Style, computer api.Computer) string {
	if computer.RememberedRoot != "" {
		return present.Line(computer.RememberedRoot) + s.Faint(" (remembered for this project)")
	}
	return ownRoot(s, computer.Root)
}

func ownRoot(s present.Style, root string) string {
	return cmp.Or(present.Line(root), s.Faint("none: every run syncs"))
}

// noteRemembered says how to undo a root that this project remembers.
func (c *invocation) noteRemembered(computer api.Computer) {
	if computer.RememberedRoot != "" && !c.json {
		forget := c.typed("computers edit", computer.Name, "--forget-root")
		c.note("A run's --root chose this project's folder on " + present.Line(computer.Name) + "; `" + forget + "` undoes that.")
	}
}

func computerFields(s present.Style, computer api.Computer) present.Table {
	var fields present.Table
	fields.Field(s, "host", endpoint(computer))
	fields.Field(s, "host key", present.Line(computer.Fingerprint))
	fields.Field(s, "root", rootOf(s, computer))
	if computer.RememberedRoot != "" {
		fields.Field(s, "own root", ownRoot(s, computer.DefaultRoot))
	}
	fields.Field(s, "platform", present.Line(computer.Platform))
	fields.Field(s, "slurm", present.Line(computer.Slurm))
	fields.Field(s, "state", present.Line(computer.StateDir))
	return fields
}
