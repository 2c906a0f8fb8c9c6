package activity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/api"
	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/jobs/awake"
	"github.com/packetflow/packetflow/jobs/model"
	"github.com/packetflow/packetflow/jobs/route"
)

const maxQuestionDetail = 64 << 10

// Answer implements manager.Ledger. An answer is stored before it is sent, so
// a model is not paid, nor a person asked, a second time.
func (j *job) Answer(ctx context.Context, seq uint64, question jobs.Question) jobs.Answer {
	s, id := j.set, j.task.Spec.ID
	switch stored, err := s.options.Store.Answer(id, seq); {
	case err == nil:
		return stored
	case unlessNotFound(err) != nil: // it may well have been answered
		return jobs.Answer{Question: seq, Error: jobs.AsError(err)}
	}
	if tool, lent := j.lentTool(question); lent {
		answer, err := j.callServer(ctx, seq, question, tool)
		answer.Question, answer.Error = seq, jobs.AsError(err)
		return answer
	}
	if question.Kind == jobs.AskModel && j.task.Gateway != nil {
		_, _ = j.awaitFunds(ctx) // if the cap refuses, meter.Admit says so again
		done, err := s.beginReply(ctx, *j.task.Gateway)
		if err != nil && ctx.Err() != nil {
			return jobs.Answer{Question: seq, Error: jobs.AsError(err)}
		}
		defer done()
	}
	answer, usage, err := j.answer(ctx, seq, question)
	answer.Question, answer.Error = seq, jobs.AsError(err)

	var b store.Batch
	if err == nil || ctx.Err() == nil {
		b.Answer(id, answer)
	}
	s.mu.Lock()
	j.noteBug(err)
	j.use(usage)
	stored := j.save(&b)
	s.mu.Unlock()
	if err := stored.Wait(ctx); err != nil {
		return jobs.Answer{Question: seq, Error: jobs.AsError(err)}
	}
	return answer
}

func (j *job) answer(ctx context.Context, seq uint64, question jobs.Question) (answer jobs.Answer, usage jobs.Usage, err error) {
	defer Contain(&err)
	switch {
	case question.Kind == jobs.AskModel && j.task.Gateway != nil:
		return j.reply(ctx, question)
	case question.Kind == jobs.AskTool && question.Call != nil:
		answer.Message, err = j.runTool(ctx, seq, *question.Call)
	case question.Kind == jobs.AskAllowance && j.task.Spec.Allowance != nil:
		answer.Allowance, err = j.awaitFunds(ctx)
	case question.Kind == jobs.AskPermission:
		answer.Allowed, err = j.askUser(ctx, seq, question)
	default:
		err = errors.New("protocol error: a question that this job may not ask")
	}
	return answer, usage, err
}

// reply calls the model that was chosen when the job was spawned, and never one that the computer names. The job's
// own clock stands still while it asks, so its time limit is kept here.
func (j *job) reply(ctx context.Context, question jobs.Question) (jobs.Answer, jobs.Usage, error) {
	s, spec, service := j.set, j.task.Spec, *j.task.Gateway
	j.turning.Lock()
	defer j.turning.Unlock()
	// A job may have one turn beyond its limit, in which it sums up.
	if j.turns > spec.MaxTurns || j.compactions > jobs.MaxCompactions {
		return jobs.Answer{}, jobs.Usage{}, jobs.Errorf(jobs.CodeFailed, "the job asked for more than its %d turns", spec.MaxTurns)
	}
	env, err := s.options.Keys.For(ctx, service.BaseURL, service.KeyNames()...)
	if err != nil {
		return jobs.Answer{}, jobs.Usage{}, err
	}
	ctx = route.With(ctx, env.Route())
	key, headerKeys := model.KeysOf(service, env.Get)
	turn := jobs.Turn{Job: spec.ID, Model: spec.Model.Name, Effort: spec.Model.Effort, Progress: j.progress, Meter: meter{j}}
	s.mu.Lock()
	turn.Setup, turn.Messages = j.talk.Setup, slices.Clone(j.talk.Messages)
	s.mu.Unlock()

	late := jobs.Errorf(jobs.CodeTimeout, "the job ran past its time limit of %v", spec.Timeout)
	ctx, stop := awake.Limit{Time: question.Left, Cause: late}.Start(ctx)
	defer stop()
	client := s.options.Gateway.Replier(spec.Model.Provider, service, key, headerKeys...)
	answer, usage, err := j.askModel(ctx, client, turn, question.GoesOn)
	if err != nil && errors.Is(context.Cause(ctx), late) {
		err = late
	}
	if answer.Compaction != nil {
		j.compactions++
	} else {
		j.turns++
		j.compactions = 0
	}
	answer.Took = stop()
	return answer, usage, err
}

func (j *job) askModel(ctx context.Context, client model.Client, turn jobs.Turn, goesOn bool) (jobs.Answer, jobs.Usage, error) {
	if !j.surveyed {
		if _, err := client.Survey(ctx, turn.Model); err != nil {
			return jobs.Answer{}, jobs.Usage{}, err
		}
		j.surveyed = ctx.Err() == nil
	}
	switch spec := j.task.Spec; {
	case spec.Compact:
		return client.Compact(ctx, turn, spec.Prompt)
	case goesOn:
		return client.Next(ctx, turn)
	}
	message, usage, err := client.Reply(ctx, turn)
	if err != nil {
		return jobs.Answer{}, usage, err
	}
	return jobs.Answer{Message: &message}, usage, nil
}

// progress shows watchers a piece of the reply that is being written.
func (j *job) progress(e jobs.Event) {
	j.set.mu.Lock()
	defer j.set.mu.Unlock()
	e.Time = time.Now()
	j.draft = append(j.draft, e)
	j.appended.Fire()
	if e.Kind == jobs.EventNotice {
		j.note(e.Text)
	}
}

// current is a copy of the job's record as it is now.
func (j *job) current() store.Job {
	j.set.mu.Lock()
	defer j.set.mu.Unlock()
	return j.rec
}

// askUser shows a question to the run's watchers. It is denied if nobody who
// could answer is watching for the policy's time.
func (j *job) askUser(ctx context.Context, seq uint64, asked jobs.Question) (bool, error) {
	options, rec := &j.set.options, j.current()
	m := options.Owner.Manifest()
	patience := max(m.Settings.Policy.AskTimeout.Duration, 1)
	if m.Handed && !m.Settings.Policy.AskTimeoutSet {
		patience = 0 // nobody is expected to be there, so it sends a notice and waits
	}
	allowed, err := options.Questions.ask(ctx, api.Question{
		Job: rec.ID, Label: rec.Label, ID: seq, Action: firstWords(asked.Action), Detail: jobs.Clip(asked.Detail, maxQuestionDetail),
	}, patience)
	if errors.Is(err, errUnanswered) {
		options.Owner.Note(fmt.Sprintf("%s: %v within %s", rec.Label, err, m.Settings.Policy.AskTimeout))
		return false, nil
	}
	return allowed, err
}

// runTool answers a tool call. The model sees a tool's failure and may recover.
func (j *job) runTool(ctx context.Context, seq uint64, call jobs.ToolCall) (*jobs.Message, error) {
	s := j.task.Spec
	var text string
	var err error
	switch {
	case call.Name == jobs.ToolSubmitResult && s.Schema != nil:
		text, err = "Accepted.", validate(s.Schema, call.Arguments)
	case slices.ContainsFunc(s.AskedTools, func(t jobs.Tool) bool { return t.Name == call.Name }),
		s.AskedDir != "" && (call.Name == jobs.ToolReadFile || call.Name == jobs.ToolWriteFile):
		text, err = j.set.options.Owner.Tool(ctx, ToolRequest{Job: j.current(), Task: j.task, Question: seq, Call: call})
	default:
		err = jobs.Errorf(jobs.CodeInvalid, "this job has no tool %q", call.Name)
	}
	if ctx.Err() != nil || j.set.options.Following.Err() != nil {
		<-ctx.Done() // the tool may have seen the run's end first, and its error is no answer
		return nil, context.Cause(ctx)
	}
	if pause, ok := errors.AsType[*Pause](err); ok {
		if pause.Kind == string(jobs.CodeMaxCost) { // its subagent has met the cap, which is no failure of this job's
			return nil, jobs.Errorf(jobs.CodeMaxCost, "%s", pause.Message)
		}
		return nil, pause
	}
	if err != nil {
		text = err.Error()
	}
	return &jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: text, Failed: err != nil}, nil
}
