// Package shell is the driver for jobs whose prompt is a command.
package shell

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const (
	maxCommandText = 16 << 10
	// maxErrorTail is how much of the output an error quotes.
	maxErrorTail = 2 << 10
)

// Drive runs the prompt with the shell that the model names. The prompt goes
// in a file, which has no limit on its length and does not show in ps.
func Drive(ctx context.Context, t task.Task) jobs.Result {
	spec := t.Spec()
	script := filepath.Join(t.TempDir(), "command")
	if err := os.WriteFile(script, []byte(spec.Prompt+"\n"), 0o600); err != nil {
		return jobs.Failure(fmt.Errorf("save the command: %w", err))
	}
	text := jobs.Clip(spec.Prompt, maxCommandText)
	out := newOutput(t.Emit)
	if spec.Trial != nil {
		out.trial = newTrial(*spec.Trial, t.Place().Dir, script)
	}
	exit, err := t.Run(ctx, task.Command{
		Args:   []string{cmp.Or(spec.Model.Name, "sh"), script},
		Detail: spec.Prompt,
		Stdout: &out.stdout, Stderr: &out.stderr,
	})
	out.finish()
	if err != nil && ctx.Err() == nil {
		return jobs.Failure(err)
	}

	result := jobs.Result{Status: jobs.Completed}
	switch {
	case err != nil:
		result = jobs.Failure(err)
		exit.Code = -1
	case exit.Code != 0:
		result = jobs.Failure(exitError(exit, out.both.last(maxErrorTail)))
	}
	result.Summary = out.summary.text(jobs.MaxSummary)
	result.Commands = []jobs.Command{{Text: text, Exit: exit.Code, Signal: exit.Signal, Tail: out.both.last(maxTail)}}
	if out.trial != nil && exit.Code > 0 {
		out.trial.explain(&result)
	}
	return result
}

// Check reports whether the shell that a model names is installed.
func Check(_ context.Context, model jobs.Model, getenv func(string) string) error {
	_, err := environ.Find(getenv, cmp.Or(model.Name, "sh"))
	return err
}

// Setup runs the command that a project needs in a fresh worktree. Its failure
// is never CodeExit, which would pass for a verdict on the job's own command.
func Setup(ctx context.Context, t task.Task, command string) error {
	t.Emit(jobs.Event{Kind: jobs.EventNotice, Text: "setting up the worktree: " + command})
	out := newOutput(func(jobs.Event) {})
	exit, err := t.Run(ctx, task.Command{Args: []string{"sh", "-c", command}, Detail: command, Stdout: &out.stderr, Stderr: &out.stderr})
	if err == nil && exit.Code != 0 {
		err = exitError(exit, out.both.last(maxErrorTail))
	}
	if err != nil && jobs.CodeOf(err) != jobs.CodeLost {
		return jobs.Errorf(jobs.CodeFailed, "the setup command of .packetflow.toml, %q, failed: %v", command, err)
	}
	return err
}

func exitError(exit task.Exit, tail string) error {
	message := fmt.Sprintf("the command exited with status %d", exit.Code)
	if exit.Signal != "" {
		message = "the command was ended by " + exit.Signal
	}
	if tail = strings.TrimSpace(tail); tail != "" {
		message += ": " + tail
	}
	return jobs.Errorf(jobs.CodeExit, "%s", message)
}
