package cli

import (
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/api"
)

func (c *invocation) workflowsRun() *cobra.Command {
	var (
		start          api.Start
		args           string
		detach, shared bool
	)
	cmd := &cobra.Command{
		Use:        "run NAME|PATH [key=value...]",
		SuggestFor: []string{"start"},
		Short:      "Start a workflow and follow it to its end",
		Long: "Start a workflow and follow it to its end.\n\n" +
			"Progress goes to stderr, and the result alone to stdout. Ctrl-C cancels the run;\n" +
			"closing the terminal leaves it going.",
		Example: `  packetflow workflows run fix task="make the parser faster" check="make test"
  packetflow workflows run --computer gpu-box review target="the staged diff"
  packetflow workflows run --computer gpu-box --sync --hand-off --detach ./nightly.toml
  packetflow workflows run --computer gpu-box --env EPOCHS=3 --secret WANDB_API_KEY ./train.toml`,
		Args:              c.operands,
		ValidArgsFunction: c.thenInputs(c.completeWorkflows, inputsOfWorkflow),
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			start.Name = words[0]
			start.Inputs, err = c.inputs(cmd, words, inputsOfWorkflow)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("args") {
				if err := json.Unmarshal([]byte(args), &start.Args); err != nil {
					return invalid(`--args is not JSON: %v; quote it for the shell, as in --args '{"depth": 2}'`, err)
				}
			}
			if cmd.Flags().Changed("shared-worktree") {
				start.SharedWorktree = &shared
			}
			start.ID = api.NewRunID()
			run, err := c.Client.Start(cmd.Context(), start)
			if err != nil {
				return c.notStarted(cmd.Context(), api.RunRef{Run: start.ID}, err)
			}
			return c.started(cmd.Context(), run, detach)
		},
	}
	flags := cmd.Flags()
	c.computerFlag(cmd, &start.Computer)
	flags.StringVar(&args, "args", "", "a script's arguments, as `JSON`")
	c.modelFlag(cmd, &start.Model, "the run's default model, as `PROVIDER/MODEL`")
	budgetFlag(cmd, &start.Budget)
	maxCostFlag(cmd, &start.MaxCost)
	maxAgentsFlag(cmd, &start.MaxAgents)
	flags.StringVar(&start.Root, "root", "", "work in `DIR` on the computer, and remember it for this project")
	detachFlag(cmd, &detach)
	flags.BoolVar(&start.Sync, "sync", false, "work on a snapshot of this checkout, with what is not committed")
	variableFlag(cmd, "env", "give jobs the variable `NAME[=VALUE]`; without a value, that of this shell", &start.Env)
	secretFlag(cmd, &start.Secrets)
	handOffFlags(cmd, &start.HandOff, &start.SendKey)
	flags.BoolVar(&shared, "shared-worktree", false, "let all jobs work in one worktree")
	flags.StringVar(&start.Reuse, "reuse", "", "take the completed results of an earlier `RUN`")
	completeFlag(cmd, "reuse", c.completeRuns)
	oneOf(cmd, "on-agent-error", "what a script's failed agent() does, a `MODE`", &start.OnAgentError, "throw", "null")
	return cmd
}
