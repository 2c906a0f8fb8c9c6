package cli

import (
	"context"
	"fmt"
	"strings"
)

// Parses checks, without running anything, that words are a whole command with its flags and arguments.
func (a App) Parses(words []string) error {
	root := a.Commands(context.Background())
	cmd, rest, err := root.Find(commandFirst(root, words))
	if err != nil {
		return err
	}
	cmd.InitDefaultHelpFlag()
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	args := cmd.Flags().Args()
	// Alone, `workflows` also takes a run.
	namesRun := len(args) == 1 && (args[0] == "last" || strings.HasPrefix(args[0], "wf_"))
	if cmd.HasSubCommands() && len(args) > 0 && !namesRun {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), args[0])
	}
	return cmd.ValidateArgs(args)
}
