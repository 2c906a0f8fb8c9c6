// Package loop is the agent's own driver: it asks a model for a reply, runs the
// tools that the reply calls, and goes on until the model has an answer.
package loop

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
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
	client  model.Client // nil when the controller calls the model
	purse   purse
	repeats repeats
	warner  driver.Warner
	cuts    cuts
	turns   int    // the replies so far
	empty   int    // the empty replies in a row
	written int    // the replies in a row with a tool call written as text
	text    string // the last that the model wrote
	report  string // what it wrote in its closing turn

	mu           sync.Mutex // keeps conversation in the journal's order
	conversation jobs.Conversation
}

// Drive is the task.Driver of jobs.DriverModel.
func Drive(ctx context.Context, t task.Task) jobs.Result {
	box, err := driver.NewToolbox(t)
	l := &loop{task: t, spec: t.Spec(), journal: driver.Journal{Task: t}, tools: box}
	if err == nil && l.spec.Model.Endpoint != nil {
		ctx = route.With(ctx, route.From(t.Getenv))
		l.client, err = client(l.spec.Model, t.Getenv)
	}
	if err == nil && l.client != nil {
		_, err = l.client.Survey(ctx, l.spec.Model.Name)
	}
	if err != nil {
		return jobs.Failure(err)
	}
	defer l.journal.Flush()
	l.warner.Task = t
	l.purse = newPurse(&l.journal, l.spec.Allowance)
	err = l.run(ctx)
	l.warner.Ended(err)
	result := box.Result(l.text, err)
	result.Summary = cmp.Or(l.report, result.Summary)
	return result
}

func (l *loop) run(ctx context.Context) error {
	setup := jobs.Setup{System: driver.System(l.task), Tools: l.tools.Offered()}
	l.conversation = jobs.Conversation{Setup: setup, Messages: slices.Clone(l.spec.History)}
	l.journal.Emit(jobs.Event{Kind: jobs.EventSetup, Setup: &setup})
	if l.spec.Compact {
		return l.compact(ctx)
	}
	l.say(jobs.Message{Role: jobs.RoleUser, Text: l.spec.Prompt})

	err := l.work(ctx)
	l.task.Inbox().Close() // a closing turn could act on no remark
	switch {
	case err != nil && l.outOfTime():
		l.closeOnTime()
	case errors.Is(err, errOutOfTurns):
		l.close(ctx, "You have used all your turns for this request.")
	}
	if errors.Is(err, errOutOfTurns) {
		return driver.OutOfTurns(l.spec)
	}
	return err
}

var errOutOfTurns = errors.New("out of turns")

// stuck is the error of a conversation that a resume should not go on with.
func stuck(format string, args ...any) error {
	return jobs.Errorf(jobs.CodeFailed, format, args...).With(jobs.Stuck)
}

// work takes turns until the job has its answer.
func (l *loop) work(ctx context.Context) error {
	for l.turns < driver.MaxTurns(l.spec) {
		l.warn()
		l.listen(ctx)
		done, err := l.turn(ctx)
		if err != nil {
			return err
		}
		if done && l.mayEnd() {
			return nil
		}
	}
	return errOutOfTurns
}

// turn gets one reply and acts on it, and reports whether the job has its answer.
func (l *loop) turn(ctx context.Context) (done bool, err error) {
	reply, err := l.reply(ctx)
	switch {
	case err != nil:
		return false, err
	case reply.Cut:
		return l.goOnFrom(ctx, reply)
	case isEmpty(reply):
		l.empty++
		if l.empty == maxEmpty {
			return false, stuck("the model keeps giving empty replies; check that it supports tools, or try another")
		}
		l.tell("Your reply was empty. Go on with the task, or give your whole answer.")
		l.cuts.text = ""
		return false, nil
	}
	l.hear(reply)
	l.empty = 0
	l.cuts = cuts{}
	if writesCall(l.text, l.conversation.Tools) {
		l.text = "" // it is no result, even beside real calls
		if len(reply.Calls) == 0 {
			return false, l.sendBack()
		}
	}
	l.written = 0
	return l.act(ctx, reply)
}

// isEmpty reports whether a reply says and calls nothing. Such a one is left
// out of the conversation, since providers refuse to take it back.
func isEmpty(reply jobs.Message) bool { return isBlank(reply.Text) && len(reply.Calls) == 0 }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// hear adds a reply to the conversation.
func (l *loop) hear(reply jobs.Message) {
	if text := l.cuts.text + reply.Text; !isBlank(text) {
		l.text = text
	}
	l.say(reply)
}

// act does what a reply asks for, and reports whether the job has its answer.
func (l *loop) act(ctx context.Context, reply jobs.Message) (done bool, err error) {
	if len(reply.Calls) == 0 {
		problem, err := l.tools.Answer(ctx, l.text)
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
		l.notice("the model is repeating itself, and has been told so")
		l.tell("You are repeating calls and getting the same results, and will be stopped if that goes on. " +
			"If you are waiting for something, wait longer in one call. Otherwise try another way. " +
			"If there is none, answer with what you have, and say what is not done.")
	case maxRepeats:
		return false, stuck(
			"the model is stuck in a loop, repeating %s with the same result; reword the task, or try another model", reply.Calls[0].Name)
	}
	return false, nil
}

// tell gives the model a message of the loop's own.
func (l *loop) tell(text string) { l.say(driver.Aside(text)) }

func (l *loop) notice(text string) { l.journal.Emit(jobs.Event{Kind: jobs.EventNotice, Text: text}) }

func (l *loop) say(message jobs.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conversation.Messages = append(l.conversation.Messages, message)
	l.journal.Say(message)
}
