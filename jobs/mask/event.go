package mask

import (
	"encoding/json"
	"strings"

	"github.com/packetflow/packetflow/jobs"
)

// Only prose is masked. An id, a status or a worktree's path is packetflow's own,
// and has to stay whole even if a secret happens to be a part of it.

// Event returns e without the secrets, and changes nothing that e points to.
func (m *Masker) Event(e jobs.Event) jobs.Event {
	if m == nil {
		return e
	}
	if e.Kind != jobs.EventStarted && e.Kind != jobs.EventSession {
		e.Text = m.Text(e.Text)
	}
	if e.Setup != nil {
		e.Setup = &jobs.Setup{System: m.Text(e.Setup.System), Tools: e.Setup.Tools}
	}
	if e.Message != nil {
		e.Message = new(m.message(*e.Message))
	}
	if e.Question != nil {
		question := *e.Question
		question.Detail = m.Text(question.Detail)
		if question.Call != nil {
			question.Call = new(m.call(*question.Call))
		}
		e.Question = &question
	}
	if e.Compaction != nil {
		compaction := &jobs.Compaction{}
		for _, message := range e.Compaction.Messages {
			compaction.Messages = append(compaction.Messages, m.message(message))
		}
		e.Compaction = compaction
	}
	return e
}

func (m *Masker) message(message jobs.Message) jobs.Message {
	calls := message.Calls
	message.Text, message.Calls = m.Text(message.Text), nil
	for _, call := range calls {
		message.Calls = append(message.Calls, m.call(call))
	}
	if message.Digest != nil {
		message.Digest = &jobs.Digest{Summary: m.Text(message.Digest.Summary), Files: message.Digest.Files}
	}
	return message
}

func (m *Masker) call(call jobs.ToolCall) jobs.ToolCall {
	call.Arguments = m.Text(call.Arguments)
	return call
}

// Result returns r without the secrets. It changes the commands and the change that r points to.
func (m *Masker) Result(r jobs.Result) jobs.Result {
	if m == nil {
		return r
	}
	r.Summary = m.Text(r.Summary)
	if r.Value != nil {
		r.Value = m.Bytes(r.Value)
		if !json.Valid(r.Value) { // the secret stood there as a number
			r.Value, _ = json.Marshal(string(r.Value))
		}
	}
	if r.Error != nil {
		failure := *r.Error
		failure.Message = m.Text(failure.Message)
		r.Error = &failure
	}
	for i := range r.Commands {
		command := &r.Commands[i]
		command.Text, command.Tail = m.Text(command.Text), m.Text(command.Tail)
	}
	if r.Outputs != nil {
		for i := range r.Outputs.Files {
			r.Outputs.Files[i].Path = m.Text(r.Outputs.Files[i].Path)
		}
	}
	if c := r.Change; c != nil {
		for _, text := range []*string{&c.Stat, &c.Files, &c.LeftOut, &c.Ignored, &c.Weakened} {
			*text = m.Text(*text)
		}
		c.Preview = m.cutText(c.Preview)
	}
	return r
}

// cutText masks a text whose end may have been left out, in the middle of a secret.
func (m *Masker) cutText(text string) string {
	cut := strings.LastIndex(text, "\n[... ")
	if cut < 0 {
		return m.Text(text)
	}
	return string(m.Stream().Add([]byte(text[:cut]))) + m.Text(text[cut:])
}
