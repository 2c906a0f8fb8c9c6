package tools

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/packetflow/packetflow/jobs"
)

// The tools for background processes. A job has them if it has the shell tool.
const (
	toolOutput = "process_output"
	toolWait   = "process_wait"
	toolStop   = "process_stop"
)

const (
	idParameter  = `{"type":"object","properties":{"id":{"type":"integer"}`
	stillRunning = "is still running]"
)

var processOutput = tool{
	name:        toolOutput,
	description: "Get what a background process has printed since you last looked, and whether it has ended. It does not wait.",
	parameters:  idParameter + `},"required":["id"]}`,
	run:         typed(onProcess(func(*Set, context.Context, *process, processArgs) (string, error) { return "", nil })),
}

var processWait = tool{
	name:        toolWait,
	description: "Wait for a background process to end, and get its new output. The process goes on if the wait is over first.",
	parameters: idParameter + `,"until":{"type":"string","description":"Also stop waiting when new output matches this (RE2)"},` +
		`"timeout":{"type":"number","description":"Seconds; default 600, or 60 with until"}},"required":["id"]}`,
	run: typed(onProcess((*Set).waitFor)),
}

var processStop = tool{
	name:        toolStop,
	description: "End a background process and all that it started, and get its new output.",
	parameters:  idParameter + `},"required":["id"]}`,
	run: typed(onProcess(func(_ *Set, _ context.Context, p *process, _ processArgs) (string, error) {
		p.stop()
		<-p.done
		return "", nil
	})),
}

type processArgs struct {
	ID      *int    `json:"id"`
	Until   string  `json:"until"`
	Timeout float64 `json:"timeout"`
}

// A processAction is what a tool does before it reports on a process. Its note
// is part of the report if the process still runs.
type processAction func(*Set, context.Context, *process, processArgs) (note string, err error)

func onProcess(act processAction) func(*Set, context.Context, processArgs) (string, error) {
	return func(s *Set, ctx context.Context, args processArgs) (string, error) {
		if args.ID == nil {
			return "", missing("id")
		}
		p, err := s.background.find(*args.ID)
		if err != nil {
			return "", err
		}
		note, err := act(s, ctx, p, args)
		if err != nil {
			return "", err
		}
		// Its state is taken first, so that a report of its end has all of its output.
		ended := p.ended()
		text := p.take().forModel()
		if text == "" {
			text = "[no new output]\n"
		}
		switch {
		case !ended:
			return fmt.Sprintf("%s[%sprocess %d %s", text, note, p.id, stillRunning), nil
		case p.end.stopped:
			return fmt.Sprintf("%s[process %d was stopped]", text, p.id), nil
		}
		return s.report(p.command, p.end, text)
	}
}

// untilTimeout is short, since a server that never prints the words never ends either.
const untilTimeout = time.Minute

func (s *Set) waitFor(ctx context.Context, p *process, args processArgs) (note string, err error) {
	var pattern *regexp.Regexp
	timeout := defaultTimeout
	if args.Until != "" {
		timeout = untilTimeout
		pattern, err = regexp.Compile("(?m)" + args.Until)
		if err != nil {
			return "", fmt.Errorf("until is no regular expression: %w", err)
		}
	}
	timeout = seconds(args.Timeout, timeout)
	defer p.expect(nil)
	select {
	case <-p.done:
		return "", nil
	case <-p.expect(pattern):
		return "until matched; ", nil
	case <-s.remarked():
		return "the wait was cut short by a message from the user; ", nil
	case <-time.After(timeout):
		return fmt.Sprintf("the wait is over after %s; ", timeout), nil
	case <-ctx.Done():
		return "", errors.New("[the job was stopped]")
	}
}

// remarked is closed once the user has said something that the model will read next. A
// coding agent may not read it until it has answered, so there the channel is nil.
func (s *Set) remarked() <-chan struct{} {
	if s.task.Spec().Driver != jobs.DriverModel {
		return nil
	}
	unread, more := s.task.Inbox().Unread()
	if len(unread) == 0 {
		return more
	}
	already := make(chan struct{})
	close(already)
	return already
}
