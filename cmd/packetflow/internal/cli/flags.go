package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) computerFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().VarP((*computerName)(name), "computer", "c", "the registered computer to use (default: this one)")
	completeFlag(cmd, "computer", c.completeComputers)
}

// computerName refuses an empty name, so that a variable that is not set never
// turns a remote run into a local one.
type computerName string

func (n *computerName) Type() string   { return "NAME" }
func (n *computerName) String() string { return string(*n) }

func (n *computerName) Set(name string) error {
	if name == "" {
		return errors.New("name a computer, or `local` for this one")
	}
	*n = computerName(name)
	return nil
}

// takesRun sets up a command whose one argument is a run.
func (c *invocation) takesRun(cmd *cobra.Command, ref *api.RunRef) {
	cmd.Args = c.operands
	cmd.PreRun = func(_ *cobra.Command, args []string) { ref.Run = args[0] }
	cmd.ValidArgsFunction = firstOnly(c.completeRuns)
	cmd.Flags().BoolVar(&ref.All, "all", false, `take "last" from all projects, not only this one`)
}

// oneOf adds a flag that takes one of a few choices.
func oneOf(cmd *cobra.Command, name, usage string, value *string, choices ...string) {
	cmd.Flags().Func(name, usage+": "+strings.Join(choices, ", "), func(text string) error {
		if !slices.Contains(choices, text) {
			return fmt.Errorf("choose one of %s", strings.Join(choices, ", "))
		}
		*value = text
		return nil
	})
	completeFlag(cmd, name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// notEmpty sets a flag and refuses an empty value, so that `--branch "$UNSET"` is never taken as no flag at all.
func notEmpty(value *string, complaint string) func(string) error {
	return func(text string) error {
		if text == "" {
			return errors.New(complaint)
		}
		*value = text
		return nil
	}
}

// switchFlag leaves value nil unless the flag is given, so that a setting can decide.
func switchFlag(cmd *cobra.Command, name, usage string, value **bool) {
	cmd.Flags().BoolFunc(name, usage, func(text string) error {
		on, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("give true or false")
		}
		*value = &on
		return nil
	})
}

func detachFlag(cmd *cobra.Command, detach *bool) {
	cmd.Flags().BoolVarP(detach, "detach", "d", false, "print the run's id and return")
}
