package activity

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// Answer implements manager.Ledger. An answer is stored before it is sent, so
// a model is not paid, nor a person asked, a second time.
func (j *job) Answer(ctx context.Context, seq uint64, question jobs.Question) jobs.Answer {
	r, id := j.run, j.task.Spec.ID
	if stored, err := r.Store.Answer(id, seq); err == nil {
		return stored
	}
	answer := jobs.Answer{Question: seq}
	var usage jobs.Usage
	var err error
	switch {
	case question.Kind == jobs.AskModel && j.task.Gateway != nil:
		usage, err = j.reply(ctx, question.Left, &answer)
	case question.Kind == jobs.AskTool && question.Call != nil:
		answer.Message, err = j.runTool(ctx, seq, *question.Call)
	case question.Kind == jobs.AskPermission:
		answer.Allowed, err = j.askUser(ctx, seq, question)
	default:
		err = errors.New("protocol error: a question that this job may not ask")
	}
	answer.Error = jobs.AsError(err)

	var b store.Batch
	if err == nil || ctx.Err() == nil {
		b.Answer(id, answer)
	}
	r.mu.Lock()
	j.use(usage)
	j.touch()
	wait := j.save(&b)
	r.mu.Unlock()
	if err := wait(); err != nil {
		return jobs.Answer{Question: seq, Error: jobs.AsError(err)}
	}
	return answer
}

// reply calls the model that was fixed at spawn, whatever the computer says.
// The job's clock stands still while it asks, so the limit is kept here.
func (j *job) reply(ctx context.Context, left time.Duration, answer *jobs.Answer) (jobs.Usage, error) {
	r, s, endpoint := j.run, j.task.Spec, *j.task.Gateway
	j.turning.Lock()
	defer j.turning.Unlock()
	if j.turns++; j.turns > s.MaxTurns {
		return jobs.Usage{}, jobs.Errorf(jobs.CodeFailed, "the job asked for more than its %d turns", s.MaxTurns)
	}
	key, err := r.key(ctx, endpoint.KeyEnv)
	if err != nil {
		return jobs.Usage{}, err
	}
	late := jobs.Errorf(jobs.CodeTimeout, "the job ran past its time limit of %v", s.Timeout)
	if left > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, left, late)
		defer cancel()
	}
	turn := jobs.Turn{Job: s.ID, Model: s.Model.Name, Effort: s.Model.Effort, Progress: j.progress}
	r.mu.Lock()
	turn.Setup, turn.Messages = j.talk.Setup, slices.Clone(j.talk.Messages)
	r.mu.Unlock()
	began := time.Now()
	message, usage, err := r.Gateway.Replier(s.Model.Provider, endpoint, key).Reply(ctx, turn)
	if err == nil {
		answer.Message, answer.Took = &message, time.Since(began)
	} else if errors.Is(context.Cause(ctx), late) {
		err = late
	}
	return usage, err
}

func (j *job) progress(e jobs.Event) {
	j.run.mu.Lock()
	defer j.run.mu.Unlock()
	e.Time = time.Now()
	j.draft = append(j.draft, e)
	j.appended.fire()
	if e.Kind == jobs.EventNotice {
		j.run.logLocked(j.rec.Label + ": " + e.Text)
	}
}

// runTool answers a tool call. The model sees a tool's failure and may recover.
func (j *job) runTool(ctx context.Context, seq uint64, call jobs.ToolCall) (*jobs.Message, error) {
	r, s := j.run, j.task.Spec
	var text string
	var err error
	switch {
	case call.Name == jobs.ToolSubmitResult && s.Schema != nil:
		text, err = "Accepted.", validate(s.Schema, call.Arguments)
	case slices.ContainsFunc(s.AskedTools, func(t jobs.Tool) bool { return t.Name == call.Name }):
		r.mu.Lock()
		request := ToolRequest{Job: j.rec.View(), Task: j.task, Question: seq, Call: call}
		r.mu.Unlock()
		text, err = r.Tool(ctx, r, request)
	default:
		err = jobs.Errorf(jobs.CodeInvalid, "this job has no tool %q", call.Name)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if pause := new(Pause); errors.As(err, &pause) {
		return nil, pause
	}
	if err != nil {
		text = err.Error()
	}
	return &jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: text, Failed: err != nil}, nil
}
