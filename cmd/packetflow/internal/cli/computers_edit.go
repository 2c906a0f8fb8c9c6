package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) computersEdit() *cobra.Command {
	var (
		edit  api.EditComputer
		unset []string
	)
	cmd := &cobra.Command{
		Use:        "edit NAME [[USER@]HOST]",
		SuggestFor: []string{"set", "update", "change", "modify"},
		Short:      "Change a computer's root, address or login",
		Long: "Change a computer's root, address or login. What you do not name stays.\n\n" +
			"The pinned host key holds at a new address too; only --fingerprint replaces it.\n" +
			"Earlier runs keep their own root. After a new host, user, port, host key, state folder\n" +
			"or Slurm options, you can still show them, but not resume, diff, apply or fetch them\n" +
			"until you change that back. Such an edit is refused while the computer has runs going.",
		Example: `  packetflow computers edit gpu-box --root '~/src/other'
  packetflow computers edit gpu-box --forget-root
  packetflow computers edit gpu-box me@10.0.0.8 --unset port`,
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeComputers),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 {
				user, host := splitAddress(args[1])
				edit.Host = &host
				if user != "" {
					edit.User = &user
				}
			}
			if err := unsetIn(&edit, unset); err != nil {
				return err
			}
			if edit == (api.EditComputer{}) {
				return c.misuse(cmd, "say what to change, such as --root DIR or --forget-root")
			}
			edit.Name = args[0]
			edited, err := c.Client.EditComputer(cmd.Context(), edit)
			if err != nil {
				return err
			}
			return report(c, edited, func(s present.Style) string { return editedComputer(s, edited) })
		},
	}
	flags := cmd.Flags()
	flags.Func("root", "the project's `DIR` on the computer; it also replaces one that this project remembers", setting(&edit.Root))
	flags.BoolVar(&edit.ForgetRoot, "forget-root", false, "forget the root that this project remembers from a run's --root")
	flags.FuncP("port", "p", "the SSH port `N`", portSetting(&edit.Port))
	flags.FuncP("identity", "i", "the private key `FILE` to log in with", setting(&edit.Identity))
	flags.Func("fingerprint", "the host key to pin from now on, as `SHA256:...`", notEmpty(&edit.Fingerprint, "give the fingerprint"))
	flags.Func("ssh-config", "the SSH configuration `FILE` to use in place of your own", setting(&edit.SSHConfig))
	flags.Func("state-dir", "the agent's `DIR` on the computer", setting(&edit.StateDir))
	flags.Func("slurm", "run jobs in a Slurm allocation made with these sbatch `OPTIONS`", setting(&edit.Slurm))
	flags.StringSliceVar(&unset, "unset", nil, "go back to the default for a `SETTING`: "+strings.Join(unsettable(), ", "))
	completeFlag(cmd, "unset", cobra.FixedCompletions(unsettable(), cobra.ShellCompDirectiveNoFileComp))
	for _, name := range []string{"identity", "ssh-config"} {
		completeFlag(cmd, name, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
	}
	return cmd
}

// setting sets a field of an edit. It refuses an empty value, so that `--root "$UNSET"` does not clear the root.
func setting(field **string) func(string) error {
	return func(text string) error {
		if strings.TrimSpace(text) == "" {
			return errors.New("give a value, or use --unset")
		}
		*field = &text
		return nil
	}
}

func portSetting(field **int) func(string) error {
	return func(text string) error {
		port, err := strconv.Atoi(text)
		if err != nil || port < 1 || port > 65535 {
			return errors.New("a port lies between 1 and 65535")
		}
		*field = &port
		return nil
	}
}

// textSettings are the fields of an edit that --unset can name, apart from the port.
func textSettings(edit *api.EditComputer) map[string]**string {
	return map[string]**string{
		"user": &edit.User, "identity": &edit.Identity, "ssh-config": &edit.SSHConfig,
		"root": &edit.Root, "state-dir": &edit.StateDir, "slurm": &edit.Slurm,
	}
}

func unsettable() []string {
	return append(slices.Sorted(maps.Keys(textSettings(new(api.EditComputer)))), "port")
}

func unsetIn(edit *api.EditComputer, names []string) error {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		field := textSettings(edit)[name]
		switch {
		case !slices.Contains(unsettable(), name):
			return invalid("--unset takes one of %s, and not %q", strings.Join(unsettable(), ", "), name)
		case name == "port" && edit.Port == nil:
			edit.Port = new(0)
		case name != "port" && *field == nil:
			*field = new("")
		default:
			return invalid("the %s is both given and unset: leave one out", name)
		}
	}
	return nil
}

func editedComputer(s present.Style, edited api.EditedComputer) string {
	name := s.Bold(present.Line(edited.Name))
	title := fmt.Sprintf("Changed %s: %s", name, strings.ReplaceAll(strings.Join(edited.Changed, ", "), "_", " "))
	if len(edited.Changed) == 0 {
		title = name + " was like that already"
	}
	text := present.Glyph(s, jobs.LevelOK) + " " + title + "\n" + present.Indent(computerFields(s, edited.Computer).Text(0), "  ")
	if edited.Moved {
		text += s.Warning("to its earlier runs this is another computer. You can still show them,\n" +
			"but not resume, diff, apply or fetch them until you change it back.")
	}
	return text
}
