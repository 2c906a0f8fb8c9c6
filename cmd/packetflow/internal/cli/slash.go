package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
)

// inSession fits the commands to a session: it adds those that only one has,
// and spells the help with slashes.
func (c *invocation) inSession(root *cobra.Command) {
	root.CompletionOptions.DisableDefaultCmd = true
	root.AddCommand(c.slashResume(), c.slashFork(), c.slashBring(), c.slashCompact(),
		c.slash("new", "Begin a new conversation", func([]string) { c.Session.Switch(api.Conversation{}) }, "clear"),
		c.slash("quit", "Leave; every run goes on", func([]string) { c.Session.Quit() }, "exit", "q"),
		c.slashModel())
	eachCommand(root, func(cmd *cobra.Command) {
		switch cmd.Name() {
		case "mcp":
			cmd.Hidden = true
		case "jobs", "computers":
			c.listsWhenBare(cmd)
		case "run":
			cmd.Short, cmd.Long = "Start a workflow in the background", ""
		case "attach":
			cmd.Short = "Watch a run; leaving does not stop it"
		}
	})

	usual := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd == root {
			c.Out.Print(sessionHelp(c.Out.Style(), c.View != nil))
			return
		}
		var text strings.Builder
		cmd.SetOut(&text)
		usual(cmd, args)
		c.Out.Print(strings.ReplaceAll(text.String(), "packetflow ", "/"))
	})
}

func (c *invocation) listsWhenBare(group *cobra.Command) {
	if list, _, err := group.Find([]string{"list"}); err == nil {
		group.RunE = list.RunE
		group.Flags().AddFlagSet(list.Flags())
	}
}

func (c *invocation) slash(use, short string, do func(args []string), aliases ...string) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Example: "  /" + use, Aliases: aliases, Args: c.operands,
		Run: func(_ *cobra.Command, args []string) { do(args) },
	}
}

func (c *invocation) slashModel() *cobra.Command {
	cmd := c.slash("model PROVIDER/MODEL", "Choose the agent's model", func(args []string) {
		c.Session.UseModel(args[0])
		c.note("The agent uses " + present.Line(args[0]) + " from your next message on.")
	})
	cmd.Example, cmd.ValidArgsFunction = "  /model anthropic/sonnet", firstOnly(c.completeModels)
	return cmd
}

func (c *invocation) slashResume() *cobra.Command {
	open := func(ctx context.Context, name string) (api.Conversation, error) {
		if strings.HasPrefix(name, "wf_") {
			return api.Conversation{}, invalid("that is a run: did you mean `%s`?", c.typed("workflows resume", name))
		}
		return c.Client.Conversation(ctx, cmp.Or(name, "last"))
	}
	return c.switches("resume [SESSION]", "Go on with a stored conversation", open)
}

func (c *invocation) slashFork() *cobra.Command {
	open := func(ctx context.Context, name string) (api.Conversation, error) {
		return c.Client.Fork(ctx, cmp.Or(name, c.Session.Conversation(), "last"))
	}
	return c.switches("fork [SESSION]", "Go on with a copy of this conversation, or of another", open)
}

// switches makes a slash command that moves the session to the conversation that open gives.
func (c *invocation) switches(use, short string, open func(context.Context, string) (api.Conversation, error)) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, Example: "  /" + strings.Fields(use)[0] + " cv_4h8q",
		Args: c.operands, ValidArgsFunction: firstOnly(c.completeSessions),
		RunE: func(cmd *cobra.Command, args []string) error {
			conversation, err := open(cmd.Context(), strings.Join(args, ""))
			if err == nil {
				c.Session.Switch(conversation)
			}
			return err
		},
	}
}

func (c *invocation) slashBring() *cobra.Command {
	return &cobra.Command{
		Use: "bring [RUN]", Short: "Give the agent an ended run's result, with your next message",
		Example: "  /bring last", Args: c.operands, ValidArgsFunction: firstOnly(c.completeRuns),
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := c.Client.Show(cmd.Context(), api.RunRef{Run: cmp.Or(strings.Join(args, ""), "last")})
			switch {
			case err != nil:
				return err
			case run.TaskType != api.WorkflowParent:
				return invalid("%s is a conversation: go on with it by `%s`", run.ID, c.typed("resume", run.ID))
			case run.Status == api.Running:
				return invalid("%s is still running, so it has no result yet", run.ID)
			}
			c.Session.Bring(run.ID)
			c.note("The result of " + present.Line(run.Workflow+" "+run.ID) + " goes to the agent with your next message.")
			return nil
		},
	}
}

func (c *invocation) slashCompact() *cobra.Command {
	cmd := &cobra.Command{
		Use: "compact [FOCUS...]", Short: "Summarise the conversation, to make room in the agent's context",
		Example: "  /compact keep the list of failing tests", Args: c.operands, ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			turn, err := c.Session.Compact(cmd.Context(), strings.Join(args, " "))
			switch {
			case err != nil:
				return err
			case c.json && turn.Job != "":
				return c.printJSON(turn)
			case turn.Answer != "":
				c.Out.Print(present.Clean(turn.Answer) + "\n")
			}
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false) // the words may name a flag of some program
	return cmd
}

func sessionHelp(s present.Style, keys bool) string {
	section := func(title string, pairs ...string) string {
		var rows present.Table
		for i := 0; i < len(pairs); i += 2 {
			rows.Add(s.Accent(pairs[i])+strings.Repeat(" ", max(27-len([]rune(pairs[i])), 0)), pairs[i+1])
		}
		return s.Bold(title) + "\n" + present.Indent(rows.Wrapped(s.Width-2), "  ")
	}
	text := section("Workflows",
		"/workflows", "the Workflow View: every run, live",
		"/workflows list", "what can be run; validate NAME checks one",
		"/workflows run NAME [k=v…]", "start one in the background",
		"/workflows RUN", "show a run; also attach, resume, diff, apply, fetch",
		"/workflows continue RUN TEXT", "ask more of its finished job",
		"/workflows hand-off RUN", "let its computer finish it with this one off",
		"/workflows stop RUN|all", "cancel",
		"/jobs say JOB TEXT", "steer a running job",
		"/jobs shell JOB", "open a shell in its folder",
		"/jobs, /computers, /doctor", "as in the shell; /help COMMAND says more",
	) + section("The agent, who gets every line with no slash",
		"/bring [RUN]", "give it a run's result with your next message",
		"/sessions, /resume, /fork", "list conversations, go on with one, or a copy",
		"/new, /model P/M", "begin another; choose its model",
		"/compact [FOCUS…]", "summarise the conversation, to make room",
		"/quit", "leave; every run goes on",
	)
	if keys {
		text += section("Keys",
			"tab, ↑ ↓, pgup pgdn", "complete; history; scroll",
			"esc, ctrl+c", "interrupt the agent or a command",
			"ctrl+j, ctrl+o, ctrl+d", "a new line; the Workflow View; leave",
		)
	}
	return text
}
