package activity

import (
	"encoding/json"
	"slices"

	"github.com/packetflow/packetflow/controller/internal/store"
	"github.com/packetflow/packetflow/jobs"
)

// maxHistory bounds, as JSON, the conversation that a job takes over. That is more
// than any model's context holds, and a quarter of the link's largest message.
const maxHistory = 8 << 20

// outcomeUnknown stands in a conversation for the result of a tool call that was cut off.
const outcomeUnknown = "The job was cut off before this call's result was recorded. " +
	"The call may have had all, some or none of its effects."

// Past is an ended job's conversation, fit for another job to go on with.
type Past struct {
	// Messages are empty if it cannot be had.
	Messages []jobs.Message
	// Session and Dir are as in jobs.Continuation, and Provider names the coding agent.
	Session, Dir, Provider string
	// Unknown are the calls whose outcome nobody witnessed. Messages say so too.
	Unknown []jobs.ToolCall
}

// Seed is the conversation that a follow-up run begins with, in a form that the store can keep: the task of a job
// that has the run's id, and no events.
func (p Past) Seed(run string) store.Task {
	return store.Task{Spec: jobs.Spec{
		ID: run, History: p.Messages, Model: jobs.Model{Provider: p.Provider},
		Continues: &jobs.Continuation{Session: p.Session, Dir: p.Dir},
	}}
}

// Recall rebuilds the conversation of a job that has ended. It is empty if the store lacks the transcript.
func Recall(db *store.Store, rec store.Job) (Past, error) {
	id := origin(rec)
	task, err := db.Task(id)
	if err != nil {
		return Past{}, unlessNotFound(err)
	}
	past := Past{Provider: task.Spec.Model.Provider}
	if earlier := task.Spec.Continues; earlier != nil {
		past.Session, past.Dir = earlier.Session, earlier.Dir
	}
	talk := jobs.Conversation{Messages: task.Spec.History}
	var last jobs.Event
	var dir string
	open := map[uint64]jobs.QuestionKind{}
	err = db.EachEvent(id, func(e jobs.Event) {
		talk.Apply(e)
		last = e
		switch {
		case e.Kind == jobs.EventStarted:
			dir = e.Text
		case e.Kind == jobs.EventSession:
			past.Session, past.Dir = e.Text, dir
		case e.Question != nil:
			open[e.Seq] = e.Question.Kind
		}
		delete(open, e.Answered)
	})
	if err != nil || rec.Status == jobs.Completed && last.Result == nil {
		return Past{}, err // this store has only a part of another's transcript
	}
	if err := addUndelivered(db, id, open, &talk); err != nil {
		return Past{}, err
	}
	past.Unknown = unanswered(talk.Messages)
	for _, call := range past.Unknown {
		result := jobs.Message{Role: jobs.RoleTool, CallID: call.ID, Text: outcomeUnknown, Failed: true}
		talk.Apply(jobs.Event{Kind: jobs.EventMessage, Message: &result})
	}
	past.Messages = within(maxHistory, talk.Messages)
	return past, nil
}

func unlessNotFound(err error) error {
	if jobs.CodeOf(err) == jobs.CodeNotFound {
		return nil
	}
	return err
}

// addUndelivered adds the answers that were paid for and stored, but that the job did not live to hear.
func addUndelivered(db *store.Store, id string, open map[uint64]jobs.QuestionKind, talk *jobs.Conversation) error {
	for seq, kind := range open {
		answer, err := db.Answer(id, seq)
		if unlessNotFound(err) != nil {
			return err
		}
		if kind == jobs.AskModel || kind == jobs.AskTool && !unwitnessed(answer) {
			talk.Apply(jobs.Event{Message: answer.Message, Compaction: answer.Compaction})
		}
	}
	return nil
}

// unanswered lists the calls of the last reply that have no result.
func unanswered(messages []jobs.Message) []jobs.ToolCall {
	answered := map[string]bool{}
	for _, m := range slices.Backward(messages) {
		if m.Role == jobs.RoleAssistant {
			return slices.DeleteFunc(slices.Clone(m.Calls), func(call jobs.ToolCall) bool { return answered[call.ID] })
		}
		answered[m.CallID] = true
	}
	return nil
}

// within drops the oldest tool output until the messages take at most limit
// bytes, as a model's client would have. It returns nil if that is not enough.
func within(limit int, messages []jobs.Message) []jobs.Message {
	excess := -limit
	for _, m := range messages {
		excess += encodedSize(m)
	}
	if excess <= 0 {
		return messages
	}
	messages = slices.Clone(messages)
	for i, m := range messages {
		messages[i].Opaque = nil // signed reasoning may be bound to what is dropped
		if excess > 0 && m.Role == jobs.RoleTool && len(m.Text) > len(jobs.OutputDropped) {
			messages[i].Text = jobs.OutputDropped
		}
		excess -= encodedSize(m) - encodedSize(messages[i])
	}
	if excess > 0 {
		return nil
	}
	return messages
}

func encodedSize(m jobs.Message) int {
	data, _ := json.Marshal(m) // it was decoded from JSON
	return len(data)
}
