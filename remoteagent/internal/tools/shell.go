package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const (
	defaultTimeout = 10 * time.Minute
	maxTimeout     = 7 * 24 * time.Hour
)

var shell = tool{
	name: jobs.ToolShell,
	description: "Run a command in the working folder, and get its output and exit code. Each call has a new shell " +
		"and no input, and its background processes end with it. Put scratch files in $TMPDIR.",
	parameters: `{"type":"object","properties":{"command":{"type":"string"},` +
		`"timeout":{"type":"number","description":"Seconds; default 600"}},"required":["command"]}`,
	run: typed((*Set).shell),
}

// carefulShell stands in for shell in the user's own checkout, so that the user
// is asked only about commands that change it.
var carefulShell = jobs.Tool{
	Name:        shell.name,
	Description: shell.description + " The project's files are read-only unless you set write, which the user must approve.",
	Parameters: json.RawMessage(strings.Replace(shell.parameters, `"timeout":`,
		`"write":{"type":"boolean","description":"Whether the command changes the project's files"},"timeout":`, 1)),
}

func (s *Set) careful() bool {
	spec := s.task.Spec()
	return spec.Workspace.Mode == jobs.ModeCheckout && spec.Permissions.Write != jobs.Allow && s.task.Confined()
}

type shellArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout"`
	Write   bool    `json:"write"`
}

// refusedWrite is how programs report what the sandbox stopped.
var refusedWrite = regexp.MustCompile(`(?i)permission denied|operation not permitted|read-only file system`)

func (s *Set) shell(ctx context.Context, args shellArgs) (string, error) {
	if strings.TrimSpace(args.Command) == "" {
		return "", missing("command")
	}
	timeout := defaultTimeout
	if args.Timeout > 0 {
		timeout = time.Duration(min(args.Timeout, maxTimeout.Seconds()) * float64(time.Second))
	}
	var out Output
	readOnly := s.careful() && !args.Write
	exit, err := s.task.Run(ctx, task.Command{
		Args:   []string{cmp.Or(LookPath(s.task.Getenv, "bash"), "sh"), "-c", args.Command},
		Detail: args.Command, Stdout: &out, Stderr: &out, Timeout: timeout, ReadOnly: readOnly,
	})
	if err != nil && ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
		return "", err
	}
	if err != nil {
		exit.Code = -1
	}
	text := out.String()
	s.Commands.Add(jobs.Command{Text: args.Command, Exit: exit.Code, Signal: exit.Signal, Tail: text})

	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if out.dropped > 0 {
		text += "[to see the part left out, filter the output or send it to a file in $TMPDIR]\n"
	}
	if exit.Code != 0 && refusedWrite.MatchString(text) {
		if readOnly {
			text += "[if the command has to change the project's files, run it again with write set]\n"
		} else if !s.task.Place().Writable {
			text += "[if the command tried to write: " + ReadOnly + "]\n"
		}
	}
	switch {
	case ctx.Err() != nil:
		return "", errors.New(text + "[the job was stopped]")
	case err != nil:
		return "", fmt.Errorf("%s[stopped after %s; give a longer timeout if it needs one]", text, timeout)
	case exit.Signal != "":
		return "", fmt.Errorf("%s[ended by signal %s]", text, exit.Signal)
	case exit.Code != 0:
		return "", fmt.Errorf("%s[exit code %d]", text, exit.Code)
	}
	return text + "[exit code 0]", nil
}
