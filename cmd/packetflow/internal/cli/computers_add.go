package cli

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) computersAdd() *cobra.Command {
	var computer api.Computer
	cmd := &cobra.Command{
		Use:        "add NAME [USER@]HOST",
		SuggestFor: []string{"register", "create"},
		Short:      "Check a computer's host key and root, and register it",
		Long: "Check a computer's host key and root, and register it.\n\n" +
			"HOST may be an alias from your SSH configuration. The host key is pinned from\n" +
			"--fingerprint, else from known_hosts, else by asking.",
		Example: `  packetflow computers add gpu-box me@10.0.0.7 --root '~/src/app'
  packetflow computers add cluster login.example.org --slurm="--partition=gpu --gres=gpu:1"`,
		Args: c.operands,
		RunE: func(cmd *cobra.Command, args []string) error {
			computer.Name = args[0]
			computer.User, computer.Host = splitAddress(args[1])
			switch flags := cmd.Flags(); {
			case flags.Changed("port") && (computer.Port < 1 || computer.Port > 65535):
				return invalid("--port is %d: a port lies between 1 and 65535", computer.Port)
			case flags.Changed("slurm") && strings.TrimSpace(computer.Slurm) == "":
				return invalid(`--slurm is empty: give sbatch's options, as in --slurm="--partition=gpu"`)
			}
			computer.Identity, computer.SSHConfig = c.localPath(computer.Identity), c.localPath(computer.SSHConfig)
			added, err := c.Client.AddComputer(cmd.Context(), computer)
			if err != nil {
				return err
			}
			return report(c, added, func(s present.Style) string {
				return present.Glyph(s, jobs.LevelOK) + " Added " + s.Bold(present.Line(added.Name)) + "\n" +
					present.Indent(computerFields(s, added).Text(0), "  ") +
					"\nTry it: " + s.Accent(c.typed("workflows run --computer", added.Name, "survey")) + "\n"
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&computer.Root, "root", "", "the project's `DIR` on the computer; without one, every run syncs")
	flags.IntVarP(&computer.Port, "port", "p", 0, "the SSH port `N`")
	flags.StringVarP(&computer.Identity, "identity", "i", "", "the private key `FILE` to log in with")
	flags.StringVar(&computer.Fingerprint, "fingerprint", "", "the host key to expect, as `SHA256:...`")
	flags.StringVar(&computer.SSHConfig, "ssh-config", "", "the SSH configuration `FILE` to use in place of your own")
	flags.StringVar(&computer.StateDir, "state-dir", "", "the agent's `DIR` on the computer (default ~/.packetflow/agent)")
	flags.StringVar(&computer.Slurm, "slurm", "", "run jobs in a Slurm allocation made with these sbatch `OPTIONS`")
	for _, name := range []string{"identity", "ssh-config"} {
		completeFlag(cmd, name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	}
	return cmd
}

// localPath makes a file's name mean the same from any directory.
func (c *invocation) localPath(path string) string {
	if path == "" || filepath.IsAbs(path) || strings.HasPrefix(path, "~") {
		return path
	}
	return filepath.Join(c.Client.Dir, path)
}
