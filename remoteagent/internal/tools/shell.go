package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/packetflow/packetflow/internal/lazy"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/environ"
	"github.com/packetflow/packetflow/remoteagent/internal/sandbox"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

const (
	defaultTimeout = 10 * time.Minute
	maxTimeout     = 7 * 24 * time.Hour
)

var shell = tool{
	name: jobs.ToolShell,
	description: "Run a command in the working folder, and get its output and exit code. Each call has a new shell " +
		"and no input, and whatever it starts with & ends with it. " +
		"Put scratch files in $TMPDIR, which lasts until you answer or are stopped.",
	parameters: `{"type":"object","properties":{"command":{"type":"string"},` +
		`"background":{"type":"boolean","description":"For a server or a long run, written without &: get an id at once. ` +
		`It runs until you give your answer, and later commands can reach it"},` +
		`"timeout":{"type":"number","description":"Seconds until it is stopped; default 600, and none in the background"}},` +
		`"required":["command"]}`,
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

// careful reports whether the job gets carefulShell.
func (s *Set) careful() bool {
	return s.inCheckout() && s.task.Spec().Permissions.Write != jobs.Allow && s.task.Confined()
}

type shellArgs struct {
	Command    string  `json:"command"`
	Timeout    float64 `json:"timeout"`
	Write      bool    `json:"write"`
	Background bool    `json:"background"`
}

// seconds is the time that a model gave, or else usual.
func seconds(given float64, usual time.Duration) time.Duration {
	if given <= 0 {
		return usual
	}
	return time.Duration(min(given, maxTimeout.Seconds()) * float64(time.Second))
}

func (s *Set) shell(ctx context.Context, args shellArgs) (string, error) {
	if strings.TrimSpace(args.Command) == "" {
		return "", missing("command")
	}
	program, err := environ.Find(s.task.Getenv, "bash")
	if err != nil {
		program = "sh"
	}
	command := task.Command{
		Args:   []string{program, "-c", args.Command},
		Detail: args.Command, ReadOnly: s.careful() && !args.Write,
	}
	if args.Background {
		command.Timeout = seconds(args.Timeout, 0)
		return s.start(ctx, command)
	}
	var out Output
	command.Stdout, command.Stderr = &out, &out
	command.Timeout = seconds(args.Timeout, defaultTimeout)
	hide := s.showProgress(&out)
	end := s.execute(ctx, command)
	hide()
	if end.ran() {
		s.Commands.Add(end.record(command, out.String()))
	}
	return s.report(command, end, out.forModel())
}

// ending is how a command ended, or why it did not run.
type ending struct {
	exit task.Exit
	err  error
	// stopped says that its context ended it, and late that its timeout did.
	stopped, late bool
}

func (s *Set) execute(ctx context.Context, command task.Command) ending {
	exit, err := s.task.Run(ctx, command)
	if err == nil {
		return ending{exit: exit}
	}
	exit.Code = -1
	return ending{exit: exit, err: err, stopped: ctx.Err() != nil, late: errors.Is(err, context.DeadlineExceeded)}
}

func (e ending) ran() bool { return e.err == nil || e.stopped || e.late }

func (e ending) record(command task.Command, output string) jobs.Command {
	return jobs.Command{Text: command.Detail, Exit: e.exit.Code, Signal: e.exit.Signal, Tail: output}
}

// refusedWrite is how programs report what the sandbox stopped.
var refusedWrite = lazy.Regexp(`(?i)permission denied|operation not permitted|read-only file system`)

// report is a command's output and its end, as the model gets them.
func (s *Set) report(command task.Command, end ending, text string) (string, error) {
	switch {
	case sandbox.RefusedSignal(text) && len(s.background.running()) > 0:
		text += "[to end a background process, use " + toolStop + "]\n"
	case end.exit.Code == 0 || !refusedWrite().MatchString(text):
	case command.ReadOnly:
		text += "[if the command has to change the project's files, run it again with write set]\n"
	case !s.task.Place().Writable:
		text += "[if the command tried to write: " + ReadOnly + "]\n"
	}
	switch {
	case end.stopped:
		return "", errors.New(text + "[the job was stopped]")
	case end.late:
		return "", fmt.Errorf("%s[stopped after %s; if it needs longer, give a longer timeout or set background]", text, command.Timeout)
	case end.err != nil:
		return "", fmt.Errorf("%s%w", text, end.err)
	case end.exit.Signal != "":
		return "", fmt.Errorf("%s[ended by signal %s]", text, end.exit.Signal)
	case end.exit.Code != 0:
		return "", fmt.Errorf("%s[exit code %d]", text, end.exit.Code)
	}
	return text + "[exit code 0]", nil
}
