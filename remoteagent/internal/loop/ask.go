package loop

import (
	"context"
	"errors"

	"github.com/packetflow/packetflow/jobs"
)

// reply gets the model's next message, after any compaction that it needs room for.
func (l *loop) reply(ctx context.Context) (jobs.Message, error) {
	for range jobs.MaxCompactions + 1 {
		answer, err := l.ask(ctx)
		if err != nil {
			return jobs.Message{}, err
		}
		if answer.Compaction != nil {
			l.apply(answer.Compaction)
			continue
		}
		l.turns++
		if answer.Message == nil {
			return jobs.Message{}, nil
		}
		nameCalls(answer.Message.Calls, l.turns)
		return *answer.Message, nil
	}
	return jobs.Message{}, stuck("the conversation does not fit the model's context even when it is summarised: " +
		"set the provider's context_window in config.toml, or use a model with a larger one")
}

// compact is the whole work of a job that only summarises its history.
func (l *loop) compact(ctx context.Context) error {
	answer, err := l.ask(ctx)
	if err != nil {
		return err
	}
	if answer.Compaction == nil {
		return errors.New("the controller gave no summary")
	}
	l.apply(answer.Compaction)
	l.text = answer.Compaction.Summary()
	return nil
}

func (l *loop) apply(compaction *jobs.Compaction) {
	l.mu.Lock()
	defer l.mu.Unlock()
	event := jobs.Event{Kind: jobs.EventCompaction, Compaction: compaction}
	l.conversation.Apply(event)
	l.journal.Emit(event)
	l.warner.Renew()
}

// ask puts the conversation to the model, itself or through the controller.
func (l *loop) ask(ctx context.Context) (answer jobs.Answer, err error) {
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	if l.client == nil {
		return l.task.Ask(ctx, jobs.Question{Kind: jobs.AskModel, GoesOn: true})
	}
	turn := jobs.Turn{
		Conversation: l.conversation,
		Job:          l.spec.ID, Model: l.spec.Model.Name, Effort: l.spec.Model.Effort,
		Progress: l.journal.Emit,
	}
	return l.callModel(ctx, turn)
}
