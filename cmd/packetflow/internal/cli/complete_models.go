package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/controller/client"
)

// completeModels offers the models of the user's settings and keys, and after a provider's slash all that have a price.
func (c *invocation) completeModels(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	computer := ""
	if flag := cmd.Flag("computer"); flag != nil {
		computer = flag.Value.String()
	}
	found, directive := c.complete(typed, func(ctx context.Context, controller *client.Client, list *candidates) {
		models, _ := controller.Models(ctx, computer)
		for _, model := range models {
			if model.Name != typed && (!model.Listed || strings.Contains(typed, "/")) {
				list.add(model.Name, model.About)
			}
		}
	})
	if slices.ContainsFunc(found, func(offer cobra.Completion) bool { return strings.Contains(offer, "/\t") }) {
		directive |= cobra.ShellCompDirectiveNoSpace // the model's name has yet to follow
	}
	return found, directive
}

// modelFlag adds --model. Its usage names the value as PROVIDER/MODEL.
func (c *invocation) modelFlag(cmd *cobra.Command, model *string, usage string) {
	cmd.Flags().StringVar(model, "model", "", usage)
	completeFlag(cmd, "model", c.completeModels)
}
