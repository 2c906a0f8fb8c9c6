package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Commands is a new command tree, for help, completion and manual pages.
func (a App) Commands(ctx context.Context) *cobra.Command { return a.invoke(ctx).root() }

func (c *invocation) root() *cobra.Command {
	root := c.group(&cobra.Command{
		Use:   "packetflow",
		Short: "Run multi-agent workflows on this computer, or on any that you can SSH into",
		Long: "Run multi-agent workflows on this computer, or on any that you can SSH into.\n\n" +
			"Alone it opens an interactive session, here or on --computer.",
		Example: `  packetflow workflows run survey
  packetflow computers add gpu-box me@10.0.0.7 --root '~/src/app'
  packetflow workflows run --computer gpu-box review
  packetflow --computer gpu-box`,
		Version:       c.version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}, c.workflows(), c.jobs(), c.computers(), c.sessions(), c.doctor(), c.controller(), c.mcp(), c.versionCommand())
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print one JSON value on stdout")
	root.SetOut(c.Out)
	root.SetErr(c.Err)
	root.SetFlagErrorFunc(c.badFlag)
	root.SetVersionTemplate("packetflow {{.Version}}\n")
	wrapped := fmt.Sprintf("FlagUsagesWrapped %d ", c.Out.Style().Width)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "FlagUsages ", wrapped))
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetHelpCommand(c.help())
	root.InitDefaultHelpCmd()
	if c.Session != nil {
		c.inSession(root)
		return root
	}
	c.opensSession(root)
	root.InitDefaultCompletionCmd()
	if completion, _, err := root.Find([]string{"completion"}); err == nil {
		c.group(completion)
		completion.Example = completionExamples["bash"]
		for _, shell := range completion.Commands() {
			shell.Args, shell.Example = c.operands, completionExamples[shell.Name()]
		}
	}
	return root
}

// completionExamples load the completion into each shell, or save it for that.
var completionExamples = map[string]string{
	"bash":       "  source <(packetflow completion bash)",
	"zsh":        "  source <(packetflow completion zsh)",
	"fish":       "  packetflow completion fish > ~/.config/fish/completions/packetflow.fish",
	"powershell": "  packetflow completion powershell > packetflow.ps1",
}

// group makes a command that only holds others.
func (c *invocation) group(cmd *cobra.Command, members ...*cobra.Command) *cobra.Command {
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return c.unknownCommand(cmd, args[0])
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if c.json {
			return c.misuse(cmd, "--json needs a command")
		}
		return cmd.Help()
	}
	cmd.AddCommand(members...)
	return cmd
}

// help stands in for cobra's own, which takes an unknown topic as a success.
func (c *invocation) help() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND...]",
		Short:   "Show the help for a command",
		Example: "  packetflow help workflows run",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			list := candidates{typed: typed}
			if topic, rest, err := cmd.Root().Find(args); err == nil && len(rest) == 0 {
				for _, member := range topic.Commands() {
					if member.IsAvailableCommand() {
						list.add(member.Name(), member.Short)
					}
				}
			}
			return list.found, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				args[0] = strings.TrimPrefix(args[0], "/")
			}
			topic, rest, err := cmd.Root().Find(args)
			if err == nil && len(rest) > 0 && topic.HasSubCommands() {
				err = c.unknownCommand(topic, rest[0])
			}
			if err != nil {
				return err
			}
			return topic.Help()
		},
	}
}
