package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/spec"
)

func (c *invocation) workflowsList() *cobra.Command {
	var computer string
	cmd := &cobra.Command{
		Use:        "list",
		SuggestFor: []string{"ls"},
		Short:      "List the workflows that can be run",
		Example: `  packetflow workflows list
  packetflow workflows list --computer gpu-box`,
		Args: c.operands,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.listWorkflows(cmd.Context(), computer) },
	}
	c.computerFlag(cmd, &computer)
	return cmd
}

// listWorkflows prints what is known here at once, and the computer's own
// definitions when they arrive. Those seen there earlier may be stale, so they wait.
func (c *invocation) listWorkflows(ctx context.Context, computer string) error {
	printed := map[string]bool{}
	key := func(w api.Workflow) string { return string(w.Scope) + " " + w.Path + " " + w.Name }
	all, err := c.Client.Workflows(ctx, computer, func(known []api.Workflow) {
		if c.json || len(printed) > 0 {
			return
		}
		known = slices.DeleteFunc(known, func(w api.Workflow) bool { return w.Scope == spec.ScopeRemoteProject })
		for _, workflow := range known {
			printed[key(workflow)] = true
		}
		c.Out.Print(workflowTable(c.Out.Style(), known, nil))
	})
	if err != nil {
		return err
	}
	return reportList(c, all, func(s present.Style) string {
		if len(printed) == 0 {
			return workflowTable(s, all, nil)
		}
		late := slices.DeleteFunc(slices.Clone(all), func(w api.Workflow) bool { return printed[key(w)] })
		if len(late) == 0 {
			return ""
		}
		return "\n" + s.Bold("On "+present.Line(cmp.Or(computer, c.Client.Session))) + "\n" + workflowTable(s, late, all)
	})
}

// workflowTable says of each workflow which of others it hides.
func workflowTable(s present.Style, workflows, others []api.Workflow) string {
	rows := s.Header("NAME", "KIND", "SCOPE", "DESCRIPTION")
	for _, w := range workflows {
		name, about := s.Bold(present.Line(w.Name)), present.Line(w.Description)
		hidden := slices.IndexFunc(others, func(o api.Workflow) bool { return o.Name == w.Name && o.Shadowed })
		switch {
		case w.Error != "":
			about = s.Bad("invalid: " + present.Line(w.Error))
		case w.Shadowed:
			name, about = s.Faint(present.Line(w.Name)), s.Faint("(hidden by another of this name) "+about)
		case hidden >= 0:
			about = s.Warn("(hides the "+present.Line(string(others[hidden].Scope))+" one) ") + about
		}
		rows.Add(name, present.Line(string(w.Kind)), present.Line(string(w.Scope)), about)
	}
	return rows.Text(s.Width)
}
