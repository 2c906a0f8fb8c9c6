// Package loop is the agent's own driver: it asks a model for a reply, runs the
// tools that the reply calls, and goes on until the model has an answer.
package loop

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// maxEmpty is how many empty replies in a row fail a job.
const maxEmpty = 3

type loop struct {
	task    task.Task
	spec    jobs.Spec
	journal driver.Journal
	tools   *driver.Toolbox
	client  jobs.Replier // nil when the controller calls the model
	repeats repeats
	text    string // the last that the model wrote

	mu           sync.Mutex // keeps conversation in the journal's order
	conversation jobs.Conversation
}

// Drive is the task.Driver of jobs.DriverModel.
func Drive(ctx context.Context, t task.Task) jobs.Result {
	box, err := driver.NewToolbox(t)
	l := &loop{task: t, spec: t.Spec(), journal: driver.Journal{Task: t}, tools: box}
	if err == nil && l.spec.Model.Endpoint != nil {
		l.client, err = client(l.spec.Model, t.Getenv)
	}
	if err != nil {
		return jobs.Failure(err)
	}
	defer l.journal.Flush()
	err = l.run(ctx)
	return box.Result(l.text, err)
}

func (l *loop) run(ctx context.Context) error {
	setup := jobs.Setup{System: driver.System(l.task), Tools: l.tools.Offered()}
	l.conversation = jobs.Conversation{Setup: setup, Messages: slices.Clone(l.spec.History)}
	l.journal.Emit(jobs.Event{Kind: jobs.EventSetup, Setup: &setup})
	l.tell(l.spec.Prompt)

	empty := 0
	for turn := range driver.MaxTurns(l.spec) {
		reply, err := l.reply(ctx)
		if err != nil {
			return err
		}
		blank := strings.TrimSpace(reply.Text) == ""
		if blank && len(reply.Calls) == 0 {
			// It is left out, since providers refuse to take one back.
			if empty++; empty == maxEmpty {
				return errors.New("the model keeps giving empty replies; check that it supports tools, or try another")
			}
			l.tell("Your reply was empty. Go on with the task, or give your answer.")
			continue
		}
		if empty = 0; !blank {
			l.text = reply.Text
		}
		nameCalls(reply.Calls, turn)
		l.say(reply)
		if done, err := l.act(ctx, reply); done || err != nil {
			return err
		}
	}
	return driver.OutOfTurns(l.spec)
}

// act does what a reply asks for, and reports whether the job has its answer.
func (l *loop) act(ctx context.Context, reply jobs.Message) (done bool, err error) {
	if len(reply.Calls) == 0 {
		problem, err := l.tools.Answer(ctx, reply.Text)
		if problem != "" {
			l.tell(problem + "\nCall " + jobs.ToolSubmitResult + " with your result.")
		}
		return problem == "", err
	}
	results, err := l.runCalls(ctx, reply.Calls)
	if err != nil {
		return false, err
	}
	if done, err := l.tools.Settled(); done {
		return true, err
	}
	switch l.repeats.add(reply.Calls, results) {
	case warnRepeats:
		l.journal.Emit(jobs.Event{Kind: jobs.EventNotice, Text: "the model is repeating itself, and has been told so"})
		l.tell("You are repeating calls and getting the same results. Try another way, or answer with what you have.")
	case maxRepeats:
		return false, jobs.Errorf(jobs.CodeFailed,
			"the model is stuck in a loop, repeating %s with the same result; reword the task, or try another model", reply.Calls[0].Name)
	}
	return false, nil
}

func (l *loop) reply(ctx context.Context) (jobs.Message, error) {
	if ctx.Err() != nil {
		return jobs.Message{}, context.Cause(ctx)
	}
	if l.client != nil {
		reply, usage, err := l.client.Reply(ctx, jobs.Turn{
			Conversation: l.conversation,
			Job:          l.spec.ID, Model: l.spec.Model.Name, Effort: l.spec.Model.Effort,
			Progress: l.journal.Emit,
		})
		l.journal.Count(usage)
		return reply, err
	}
	answer, err := l.task.Ask(ctx, jobs.Question{Kind: jobs.AskModel})
	if err != nil || answer.Message == nil {
		return jobs.Message{}, err
	}
	return *answer.Message, nil
}

func (l *loop) tell(text string) { l.say(jobs.Message{Role: jobs.RoleUser, Text: text}) }

func (l *loop) say(message jobs.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conversation.Messages = append(l.conversation.Messages, message)
	l.journal.Say(message)
}
