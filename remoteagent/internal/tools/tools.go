// Package tools holds the tools that a model works with. Each bounds its
// output, and changes files only in the job's own folders.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/mask"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// maxOutput is about the most bytes that one call returns.
const maxOutput = 48 << 10

// ReadOnly tells a model why it cannot write, and what its user can do about it.
const ReadOnly = "this job is read-only. To let it write, the user can set allow_write = true in a TOML step; " +
	`in a script, pass isolation: "worktree" to agent() or run with --shared-worktree`

type tool struct {
	name, description, parameters string
	run                           func(s *Set, ctx context.Context, arguments string) (string, error)
}

// described is the tool as a model gets it, with more at the end of its description.
func (t tool) described(more string) jobs.Tool {
	return jobs.Tool{Name: t.name, Description: t.description + more, Parameters: json.RawMessage(t.parameters)}
}

var all = []tool{readFile, listDir, glob, search, shell, processOutput, processWait, processStop, writeFile, editFile}

// Set is one job's tools. It is safe for concurrent use.
type Set struct {
	// Commands are those that the shell tool has run.
	Commands Commands

	task       task.Task
	space      space
	memory     *memory
	background background
	secrets    *mask.Masker
	// These are made when they are first needed.
	scratch func() (string, error)
	closed  func() closed
	guides  func() *guidebook
}

// New returns the tools that t may use. Close them when the job's work is over.
func New(t task.Task) *Set {
	s := &Set{task: t, space: newSpace(t.Place()), memory: loadMemory(t.Place().Memory)}
	s.secrets = mask.New(t.Spec().Env.Secrets)
	s.scratch = sync.OnceValues(s.emptyRepository)
	s.closed = sync.OnceValue(func() closed { return closedTo(t) })
	s.guides = sync.OnceValue(func() *guidebook {
		g := newGuidebook(s.space)
		g.downTo(s.space.dir) // the system prompt has these
		return g
	})
	return s
}

// Close ends the background processes, and keeps what a conversation's next turn must know.
func (s *Set) Close() {
	s.background.stopAll()
	s.memory.save()
}

// Refusal says why t may not use the named built-in tool. It is nil if it may.
func Refusal(t task.Task, name string) error { return refusal(t, name, askedForOutputs) }

// refusal is Refusal, in which a read-only job may still edit if forOutputs says that this is for its outputs.
func refusal(t task.Task, name string, forOutputs func(task.Task) bool) error {
	spec := t.Spec()
	if name == toolOutput || name == toolWait || name == toolStop {
		name = jobs.ToolShell
	}
	edits := name == jobs.ToolWriteFile || name == jobs.ToolEditFile
	switch {
	case edits && !t.Place().Writable && !forOutputs(t):
		return errors.New(ReadOnly)
	case edits && denied(spec.Permissions.Write):
		return errors.New("the user's policy denies writing files")
	case name == jobs.ToolShell && denied(spec.Permissions.Shell):
		return errors.New("the user's policy denies running commands")
	case name == jobs.ToolShell && !t.Confined() && denied(spec.Permissions.Unconfined):
		return errors.New("this computer has no sandbox, and the user's policy denies unconfined commands")
	case spec.Tools != nil && !slices.Contains(spec.Tools, name):
		return fmt.Errorf("this job was not given the tool %s", name)
	}
	return nil
}

func denied(p jobs.Permission) bool { return p != jobs.Allow && p != jobs.Ask }

// Offered describes the tools to a model.
func (s *Set) Offered() []jobs.Tool {
	var offered []jobs.Tool
	for _, t := range all {
		switch {
		case Refusal(s.task, t.name) != nil:
		case t.name == jobs.ToolShell && s.careful():
			offered = append(offered, carefulShell)
		case t.name == jobs.ToolReadFile && s.readsFreely():
			const reach = " This and the other reading tools also reach outside the project, as into a dependency."
			offered = append(offered, t.described(reach))
		case (t.name == jobs.ToolWriteFile || t.name == jobs.ToolEditFile) && !s.task.Place().Writable:
			offered = append(offered, t.described(" This job may write only below $"+jobs.OutVar+"."))
		case t.name == jobs.ToolWriteFile && s.inCheckout():
			offered = append(offered, t.described(" To replace a file, first read all of it."))
		default:
			offered = append(offered, t.described(""))
		}
	}
	return offered
}

// Builtin reports whether name is one of this package's tools.
func Builtin(name string) bool {
	return slices.ContainsFunc(all, func(t tool) bool { return t.name == name })
}

// Reads reports whether the named tool cannot change the job's files, so that
// its calls may run side by side.
func (s *Set) Reads(name string) bool {
	switch name {
	case jobs.ToolReadFile, jobs.ToolListDir, jobs.ToolGlob, jobs.ToolSearch:
		return true
	case jobs.ToolShell:
		return s.task.Confined() && !s.task.Place().Writable
	}
	return false
}

// Call runs a built-in tool. Whatever goes wrong is told to the model in a
// failed message.
func (s *Set) Call(ctx context.Context, call jobs.ToolCall) jobs.Message {
	text, err := s.run(ctx, call)
	if err != nil {
		text = jobs.Clip(s.secrets.Text(err.Error()), 2*maxOutput)
	} else {
		text = s.secrets.Text(text)
	}
	return jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: strings.ToValidUTF8(text, "\uFFFD"), Failed: err != nil}
}

func (s *Set) run(ctx context.Context, call jobs.ToolCall) (string, error) {
	i := slices.IndexFunc(all, func(t tool) bool { return t.name == call.Name })
	if i < 0 {
		return "", fmt.Errorf("there is no tool named %q", call.Name)
	}
	forOutputs := func(task.Task) bool { return s.aimsAtOutputs(call.Arguments) }
	if err := refusal(s.task, call.Name, forOutputs); err != nil {
		s.task.Emit(jobs.Event{Kind: jobs.EventDenied, Text: call.Name + " was refused: " + err.Error()})
		return "", err
	}
	return all[i].run(s, ctx, call.Arguments)
}

// typed decodes a call's arguments for run.
func typed[A any](run func(*Set, context.Context, A) (string, error)) func(*Set, context.Context, string) (string, error) {
	return func(s *Set, ctx context.Context, arguments string) (string, error) {
		var args A
		err := json.Unmarshal([]byte(cmp.Or(strings.TrimSpace(arguments), "{}")), &args)
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return "", fmt.Errorf("the argument %q must be of type %s, not %s", wrong.Field, wrong.Type, wrong.Value)
		}
		if err != nil {
			return "", fmt.Errorf("the arguments are not a JSON object: %w", err)
		}
		return run(s, ctx, args)
	}
}

func missing(argument string) error { return fmt.Errorf("the argument %q is required", argument) }
