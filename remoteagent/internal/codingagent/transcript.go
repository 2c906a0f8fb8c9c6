package codingagent

import (
	"maps"
	"slices"
	"strings"

	"github.com/packetflow/packetflow/jobs"
	"github.com/packetflow/packetflow/remoteagent/internal/driver"
	"github.com/packetflow/packetflow/remoteagent/internal/task"
)

// transcript journals what an agent does as a well-formed conversation: each
// reply, and then the result of each of its calls. Agents start a call while
// the reply is still coming, so a message may have to wait for its place.
type transcript struct {
	journal *driver.Journal

	turns    int
	replying bool
	answer   string // the last text that the model wrote
	answered bool   // the last reply has text, and calls nothing

	reply      jobs.Message
	unanswered map[string]jobs.ToolCall
	waiting    []jobs.Message // replies and results that are not journalled yet
	open       []string       // journalled calls whose results are not
}

func newTranscript(t task.Task) transcript {
	return transcript{journal: &driver.Journal{Task: t}, unanswered: map[string]jobs.ToolCall{}}
}

func (t *transcript) tell(text string) {
	t.close()
	t.answered = false
	t.journal.Say(jobs.Message{Role: jobs.RoleUser, Text: text})
}

func (t *transcript) notice(text string) {
	t.journal.Emit(jobs.Event{Kind: jobs.EventNotice, Text: jobs.Clip(text, maxComplaint)})
}

// begin notes that a reply is coming, unless one is already.
func (t *transcript) begin() {
	if !t.replying {
		t.replying, t.answered = true, true
		t.turns++
	}
}

func (t *transcript) draft(text string) {
	if text != "" {
		t.begin()
		t.journal.Emit(jobs.Event{Kind: jobs.EventDraft, Text: text})
	}
}

// text adds a finished block of text to the reply.
func (t *transcript) text(text string) {
	t.begin()
	if t.reply.Text != "" && text != "" {
		t.reply.Text += "\n\n"
	}
	t.reply.Text += text
}

func (t *transcript) call(call jobs.ToolCall) {
	t.begin()
	t.answered = false
	t.reply.Calls = append(t.reply.Calls, call)
	t.unanswered[call.ID] = call
}

// result records the first result that a known call gets.
func (t *transcript) result(id, text string, failed bool) {
	const maxResult = 128 << 10
	if _, ok := t.unanswered[id]; ok {
		delete(t.unanswered, id)
		t.waiting = append(t.waiting, jobs.Message{Role: jobs.RoleTool, CallID: id, Text: jobs.Clip(text, maxResult), Failed: failed})
		t.pump()
	}
}

// seal makes a message of the reply so far.
func (t *transcript) seal() {
	blank := strings.TrimSpace(t.reply.Text) == ""
	if !blank {
		t.answer = t.reply.Text
	}
	if !blank || len(t.reply.Calls) > 0 {
		t.reply.Role = jobs.RoleAssistant
		t.waiting = append(t.waiting, t.reply)
	}
	t.reply = jobs.Message{}
	t.pump()
}

func (t *transcript) endReply() {
	if t.replying {
		t.replying, t.answered = false, t.answered && strings.TrimSpace(t.reply.Text) != ""
		t.seal()
	}
}

// pump journals every waiting message whose place has come.
func (t *transcript) pump() {
	for {
		i := slices.IndexFunc(t.waiting, func(m jobs.Message) bool {
			return m.Role == jobs.RoleAssistant && len(t.open) == 0 || m.Role == jobs.RoleTool && slices.Contains(t.open, m.CallID)
		})
		if i < 0 {
			return
		}
		m := t.waiting[i]
		t.waiting = slices.Delete(t.waiting, i, i+1)
		t.open = slices.DeleteFunc(t.open, func(id string) bool { return id == m.CallID })
		for _, call := range m.Calls {
			t.open = append(t.open, call.ID)
		}
		t.journal.Say(m)
	}
}

// close journals all that is left, and gives each call a result.
func (t *transcript) close() {
	t.endReply()
	for _, id := range slices.Sorted(maps.Keys(t.unanswered)) {
		t.result(id, "The agent stopped before it reported this call's result.", true)
	}
	t.journal.Flush()
}
