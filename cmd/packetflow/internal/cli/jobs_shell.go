package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/packetflow/packetflow/cmd/packetflow/internal/console"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/inside"
	"github.com/packetflow/packetflow/cmd/packetflow/internal/present"
	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/jobs"
)

func (c *invocation) jobsShell() *cobra.Command {
	var shell api.Shell
	var forced bool
	cmd := &cobra.Command{
		Use:        "shell JOB [COMMAND...]",
		SuggestFor: []string{"exec", "ssh", "sh", "enter"},
		Short:      "Open a shell in a job's folder, with its environment",
		Long: "Open a shell in a job's folder, with its environment and on its node.\n\n" +
			"As with ssh, the words of COMMAND are joined and given to the shell there, which\n" +
			"then has no terminal, and the exit code is the shell's. The shell is in the job's\n" +
			"sandbox. In a running job it ends when the job does.",
		Example: "  packetflow jobs shell job_k3x9\n" +
			"  packetflow jobs shell job_k3x9 -- nvidia-smi\n" +
			"  packetflow jobs shell job_k3x9 -- 'ls -l $PACKETFLOW_OUT'",
		Args:              c.operands,
		ValidArgsFunction: firstOnly(c.completeJobs),
		RunE: func(cmd *cobra.Command, args []string) error {
			shell.Job, shell.Command = args[0], strings.Join(args[1:], " ")
			run := c.pipedShell
			switch typing := c.Lend != nil || console.IsTerminal(c.In); {
			case c.json && (forced || shell.Command == "" && (typing || c.In == nil)):
				return c.misuse(cmd, "--json needs a command, and gives it no terminal")
			case c.json:
				run = c.shellAsJSON
			case typing && (forced || shell.Command == ""):
				run = c.terminalShell
			case forced || shell.Command == "" && c.In == nil:
				return c.misuse(cmd, "there is no terminal here to give the shell: name a command, and leave --tty out")
			}
			exit, err := run(cmd.Context(), shell)
			if err == nil && exit.Code != 0 {
				return exitCode(exit.Code)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&forced, "tty", "t", false, "give COMMAND a terminal, as top or an editor needs")
	cmd.Flags().BoolVar(&shell.NoSandbox, "no-sandbox", false, "leave the job's sandbox, as a debugger or kill must")
	return cmd
}

func (c *invocation) terminalShell(ctx context.Context, shell api.Shell) (exit jobs.ShellExit, err error) {
	use := func() { exit, err = inside.OnTerminal(ctx, c.Client, shell) }
	if c.Lend == nil {
		use()
		return exit, err
	}
	c.Lend(use)
	c.noteExit(exit)
	return exit, err
}

func (c *invocation) pipedShell(ctx context.Context, shell api.Shell) (jobs.ShellExit, error) {
	streams := inside.Streams{In: c.In, Out: c.Out, Err: c.Err, Opened: func(jobs.ShellPlace) error { return nil }}
	if c.Session == nil {
		return inside.Run(ctx, c.Client, shell, streams)
	}
	// A session shows only clean text.
	out := &cleanOutput{to: c.Out}
	streams.Out, streams.Err = out, out
	exit, err := inside.Run(ctx, c.Client, shell, streams)
	c.Out.Print(out.transcript.End())
	c.noteExit(exit)
	return exit, err
}

// noteExit tells what a session has no other way to show.
func (c *invocation) noteExit(exit jobs.ShellExit) {
	if exit.Code != 0 {
		c.note("The shell ended with " + exitCode(exit.Code).Error() + ".")
	}
}

type cleanOutput struct {
	to         console.Stream
	transcript present.Transcript
}

func (o *cleanOutput) Write(p []byte) (int, error) {
	o.to.Print(o.transcript.Event(jobs.Event{Kind: jobs.EventOutput, Text: string(p)}))
	return len(p), nil
}

func (c *invocation) shellAsJSON(ctx context.Context, shell api.Shell) (jobs.ShellExit, error) {
	var stdout, stderr heldOutput
	var place jobs.ShellPlace
	opened := func(at jobs.ShellPlace) error {
		place = at
		return nil
	}
	exit, err := inside.Run(ctx, c.Client, shell, inside.Streams{In: c.In, Out: &stdout, Err: &stderr, Opened: opened})
	if err != nil {
		return exit, err
	}
	return exit, c.printJSON(struct {
		jobs.ShellPlace
		Exit   int    `json:"exit"`
		Stdout string `json:"stdout"`
		Stderr string `json:"stderr"`
	}{place, exit.Code, string(stdout), string(stderr)})
}

// heldOutput is one of a command's streams, until it can be printed as JSON.
type heldOutput []byte

func (h *heldOutput) Write(p []byte) (int, error) {
	const limit = 16 << 20
	if len(*h)+len(p) > limit {
		return 0, invalid("the command printed over %d MiB, and was stopped: leave --json out", limit>>20)
	}
	*h = append(*h, p...)
	return len(p), nil
}
