package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsCreate() *cobra.Command {
	var create api.Create
	cmd := &cobra.Command{
		Use:        "create TASK...",
		SuggestFor: []string{"new", "init", "generate"},
		Short:      "Have an agent write a script for a task",
		Long: "Have an agent write a script for a task.\n\n" +
			"The agent reads the project and changes nothing. Its script is validated and saved\n" +
			"in .zcode/workflows, and its path is printed. The script is not run.",
		Example:           "  packetflow workflows create find the flaky tests, and check each one twice",
		Args:              c.operands,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, words []string) error {
			create.Task = strings.Join(words, " ")
			run, err := c.Client.Create(cmd.Context(), create)
			if err != nil {
				return err
			}
			if err := c.follow(cmd.Context(), run, cancelOnInterrupt); err != nil {
				return err
			}
			var path string
			run, err = c.Client.Show(cmd.Context(), api.RunRef{Run: run.ID})
			if err == nil && json.Unmarshal(run.Result, &path) == nil && path != "" {
				name := strings.TrimSuffix(filepath.Base(path), ".workflow.js")
				c.note("Read the script, then start it with `" + c.typed("workflows run", name) + "`.")
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&create.User, "user", false, "save it in your home folder, for every project")
	flags.StringVar(&create.Name, "name", "", "its `NAME` (default: the agent chooses)")
	flags.BoolVar(&create.Overwrite, "overwrite", false, "replace a script of that name")
	c.modelFlag(cmd, &create.Model, "the model that writes it, as `PROVIDER/MODEL`")
	return cmd
}
