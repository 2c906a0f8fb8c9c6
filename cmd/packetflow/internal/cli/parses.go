package cli

import (
	"context"
	"fmt"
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
	if cmd.HasSubCommands() && len(args) > 0 {
		return fmt.Errorf("%s has no command %q", cmd.CommandPath(), args[0])
	}
	return cmd.ValidateArgs(args)
}
